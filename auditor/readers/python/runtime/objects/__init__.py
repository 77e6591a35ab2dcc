"""For each library, `calls(fitted)` gives the calls that would make one of its fitted objects again."""
