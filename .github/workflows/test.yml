name: test
on:
  push:
    branches: [main]
  pull_request:
  workflow_call:
permissions:
  contents: read
jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"

      - if: runner.os == 'Linux'
        uses: mamba-org/setup-micromamba@v2
      - name: Every check
        if: runner.os == 'Linux'
        run: |
          # Ubuntu keeps user namespaces from programs that have no AppArmor profile, such as bubblewrap.
          sudo sysctl -e -w kernel.apparmor_restrict_unprivileged_userns=0
          .ci/run

      - name: The tests that need no bubblewrap
        if: runner.os == 'macOS'
        run: |
          cargo test --locked --test cli -- scan:: systems::
          cargo build --locked

      - name: The Windows tests, without Wine
        if: runner.os == 'Windows'
        run: |
          cargo build --locked
          python tests/windows/test_windows.py target/debug/census.exe

      - name: The packages install and run
        if: runner.os != 'Linux'
        run: tests/packages.sh
