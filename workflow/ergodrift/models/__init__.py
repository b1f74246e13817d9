"""What an SDE is: expressions, fields, noise and the catalogue."""
