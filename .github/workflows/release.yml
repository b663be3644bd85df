name: release
on:
  push:
    tags: ["v[0-9]+.*"]
permissions: {}
jobs:
  test:
    uses: ./.github/workflows/test.yml
    permissions:
      contents: read

  wheels:
    needs: test
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64 }
          - { runner: ubuntu-24.04-arm, target: aarch64 }
          - { runner: macos-15, target: x86_64 }
          - { runner: macos-15, target: aarch64 }
          - { runner: windows-2025, target: x64 }
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: The tag is the crate's version
        shell: bash
        run: grep -q "^version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: auto
          args: --release --out target/wheels
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.runner }}-${{ matrix.target }}
          path: target/wheels/*.whl
          if-no-files-found: error

  archives:
    needs: wheels
    # Zig links for all five targets, and a Mac has the SDK for two of them.
    runs-on: macos-15
    permissions:
      contents: write
      id-token: write
      attestations: write
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install cargo-zigbuild==0.24.0
      - uses: actions/download-artifact@v4
        with:
          pattern: wheel-*
          merge-multiple: true
          path: target/wheels
      - uses: goreleaser/goreleaser-action@v6
        with:
          version: v2.11.2
          args: release --clean --parallelism 1 --timeout 3h
        env:
          GITHUB_TOKEN: ${{ github.token }}
      - uses: actions/attest-build-provenance@v2
        with:
          subject-checksums: target/goreleaser/SHA256SUMS
      - name: Pack the same binaries for npm
        run: >-
          node npm/pack.mjs target/npm
          linux-x64=target/x86_64-unknown-linux-gnu/release/census
          linux-arm64=target/aarch64-unknown-linux-gnu/release/census
          darwin-x64=target/x86_64-apple-darwin/release/census
          darwin-arm64=target/aarch64-apple-darwin/release/census
          win32-x64=target/x86_64-pc-windows-gnu/release/census.exe
      - uses: actions/upload-artifact@v4
        with:
          name: npm
          path: target/npm/*.tgz
          if-no-files-found: error

  publish:
    needs: archives
    # Set this variable once the names are registered.
    if: vars.PUBLISH == 'true'
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          pattern: wheel-*
          merge-multiple: true
          path: dist
      - uses: pypa/gh-action-pypi-publish@release/v1
      - uses: actions/download-artifact@v4
        with:
          name: npm
          path: npm
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - name: Publish to npm, the launcher last
        run: |
          for tarball in ./npm/route-census-[a-z]*.tgz ./npm/route-census-[0-9]*.tgz; do
            npm publish --access public "$tarball"
          done
