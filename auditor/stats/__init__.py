"""Arrays to numbers. Nothing here knows of files or graphs."""
