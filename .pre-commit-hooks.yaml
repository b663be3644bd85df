- id: census
  name: census
  description: Fail on a fault in the repository's agent hooks. Reads files and runs none of them.
  language: rust
  entry: census report --project-only --fail-on fault
  pass_filenames: false
  always_run: true
