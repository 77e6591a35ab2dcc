"""The script's own functions and loops, row by row. Only a script that has them imports these modules."""
