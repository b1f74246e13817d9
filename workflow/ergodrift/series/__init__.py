"""Users' files and arrays, read into segments on a time axis."""
