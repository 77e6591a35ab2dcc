"""Bytes to plain values. Nothing here judges a model."""
