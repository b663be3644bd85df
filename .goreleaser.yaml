# The archives of a release. docs/how-to/release.md has the steps.
version: 2
project_name: census
dist: target/goreleaser

before:
  hooks:
    - cargo run --locked --quiet -- man target/extras/man
    - mkdir -p target/extras/completions
    - sh -c "target/debug/census completions bash > target/extras/completions/census.bash"
    - sh -c "target/debug/census completions zsh > target/extras/completions/_census"
    - sh -c "target/debug/census completions fish > target/extras/completions/census.fish"
    - sh -c "target/debug/census completions powershell > target/extras/completions/census.ps1"

builds:
  - builder: rust
    binary: census
    flags: [--release, --locked]
    targets:
      - x86_64-unknown-linux-gnu
      - aarch64-unknown-linux-gnu
      - x86_64-apple-darwin
      - aarch64-apple-darwin
      - x86_64-pc-windows-gnu

archives:
  - name_template: "census-{{ .Version }}-{{ .Target }}"
    formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files:
      - LICENSE
      - README.md
      - { src: target/extras/man/*, dst: man, strip_parent: true }
      - { src: target/extras/completions/*, dst: completions, strip_parent: true }

checksum:
  name_template: SHA256SUMS

release:
  draft: true
  extra_files:
    - glob: target/wheels/*.whl
