"""Files that survive damage, kills and file systems without locks."""
