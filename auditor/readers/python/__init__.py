"""Finding the fits in a model file without running it."""
