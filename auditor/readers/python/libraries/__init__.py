"""Modelling libraries: what their calls and arguments mean, read into `ModelSpec`s."""
