- id: cupper
  name: Cupper
  description: Review what is being committed, and stop the commit if a fix is proven.
  entry: cupper review --staged --base HEAD
  args: [--fail-on, proven, --budget, "120"]
  language: python
  pass_filenames: false
  require_serial: true
  verbose: true # findings that do not stop the commit are worth seeing too
  stages: [pre-commit]
  minimum_pre_commit_version: "3.2.0"
