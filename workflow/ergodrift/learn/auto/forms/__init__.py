"""The functions that a coefficient may be, and the choice among them by marginal likelihood."""
