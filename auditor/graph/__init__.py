"""Pure functions over a frozen DAG. Nothing here knows of data or files."""
