"""From a judged model to its numbers: replay its columns, and fit it beside the recommended model."""
