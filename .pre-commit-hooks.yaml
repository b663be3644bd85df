- id: census
  name: census
  description: Fail on a fault in the repository's agent hooks. Reads files and runs none of them.
  language: script
  entry: ci/pre-commit.sh
  pass_filenames: false
  always_run: true
