"""Models that were really fitted: under `--run`, or as objects in memory."""
