"""How each modelling library spells a fit. Importing the package fills the evaluator's table of functions."""
