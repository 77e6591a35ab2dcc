"""From a fit and a DAG to a verdict."""
