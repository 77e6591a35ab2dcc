"""The further methods, on a model's own rows."""
