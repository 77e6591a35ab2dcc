- id: audit
  name: causal audit
  description: Hold the models that [tool.auditor] names to their DAGs.
  entry: audit --no-fit --no-report
  language: python
  # A DAG can have any extension, and a model can break through any file that it reads.
  always_run: true
  pass_filenames: false
