"""What a reader of any language finds in a script: its models, and each column's lineage and recipe."""
