"""What a pull request needs: a comparison with its base, the fix, and a first DAG."""
