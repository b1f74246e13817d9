"""What an SDE is: expressions, fields, noise, the catalogue, and their stored form."""
