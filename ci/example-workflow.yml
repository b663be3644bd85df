# Copy to .github/workflows/census.yml, and put in where census lives and the commit to use.
name: census
# Never pull_request_target: a probe runs the pull request's code.
on: pull_request
permissions:
  contents: read
jobs:
  guards:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: OWNER/census@COMMIT
        with:
          mode: probe
