# Copy to .github/workflows/census.yml, and put in where census lives and the commit to use.
name: census
# Never pull_request_target: a probe runs the pull request's code.
on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]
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
          # The label counts only for the run that adding it starts, so a later push needs it added again.
          accept-policy: ${{ github.event.action == 'labeled' && github.event.label.name == 'policy-approved' }}
