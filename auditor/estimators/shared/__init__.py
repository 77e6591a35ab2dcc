"""What the estimators are made of: their record, their inputs, and the code that several of them use."""
