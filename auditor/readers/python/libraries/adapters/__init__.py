"""One file for each library, named after its package. Each defines `ADAPTER`, and none imports its library."""
