#!/usr/bin/env bash
# Cross-builds census for Windows and tests it under Wine. Needs Debian or Ubuntu, and micromamba.
set -euo pipefail
cd "$(dirname "$0")/../.."
target=x86_64-pc-windows-gnu out=$PWD/target/windows

as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }
if ! command -v wine >/dev/null || ! command -v x86_64-w64-mingw32-gcc >/dev/null; then
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    gcc-mingw-w64-x86-64-win32 wine wine64 >/dev/null
fi
if ! command -v pwsh >/dev/null; then
  [ -x "$out/powershell/bin/pwsh" ] || micromamba create -y -q -p "$out/powershell" -c conda-forge powershell
  export PATH=$PATH:$out/powershell/bin DOTNET_ROOT=$out/powershell/lib/dotnet
fi

build=(cargo build --locked --target "$target" --target-dir "$out")
if [ -d "$(rustc --print target-libdir --target "$target")" ]; then
  "${build[@]}"
else
  # Without `rustup target add`, the standard library is compiled too.
  version=$(rustc --version | cut -d' ' -f2)
  source=$out/rust-src-$version
  [ -d "$source" ] || micromamba create -y -q -p "$source" --no-deps -c conda-forge "rust-src=$version"
  RUSTC_BOOTSTRAP=1 __CARGO_TESTS_ONLY_SRC_ROOT=$source/lib/rustlib/src/rust/library "${build[@]}" -Zbuild-std
fi
python3 tests/windows/test_windows.py "$out/$target/debug/census.exe" "$@"
