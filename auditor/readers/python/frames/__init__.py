"""Frames and columns as the reader sees them: their past and their recipe, without their values."""
