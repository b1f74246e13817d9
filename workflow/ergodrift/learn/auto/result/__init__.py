"""From an estimate to a stable model, its uncertainty, its equations and its summary."""
