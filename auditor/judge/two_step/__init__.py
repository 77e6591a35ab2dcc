"""Estimates that a script puts together itself: from scores, residuals, predictions, matches and means."""
