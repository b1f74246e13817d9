"""The file format: its schema and migration, models as datasets, and sealed NetCDF files."""
