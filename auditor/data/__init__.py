"""Tables: loading, streaming, replaying recipes on them, and checking what a recipe did."""
