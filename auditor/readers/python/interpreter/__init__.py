"""A bounded evaluator for the Python in model files. It knows the language, and no library."""
