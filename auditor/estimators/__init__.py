"""Further estimators, one to a file. Each needs all its rows in memory."""
