"""A loop that finds each row a match, read as the same steps on whole columns. The probe then tries those."""
