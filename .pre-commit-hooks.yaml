# `sensitive_changes` asks for a review of the commit, which cannot exist before the commit does.
- id: safrs-check
  name: safrs-check
  description: Check the repository's governance. Builds saf, which needs Rust.
  entry: safrs-check --skip sensitive_changes
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit]

- id: safrs-check-installed
  name: safrs-check
  description: The same, with the safrs-check that is on PATH.
  entry: safrs-check --skip sensitive_changes
  language: system
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
