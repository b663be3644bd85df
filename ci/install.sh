#!/usr/bin/env bash
# Installs census as FOLDER/bin/census, for the Action and the pre-commit hook.
# Usage: install.sh FOLDER [PACKAGE]
# PACKAGE is a version, a wheel's path or URL, or a folder of wheels. Without it this checkout is compiled.
set -euo pipefail
folder=${1:?the folder to install into} package=${2:-}
mkdir -p "$folder"
folder=$(cd "$folder" && pwd)

if [[ $package =~ ^[0-9]+\.[0-9]+\.[0-9]+([-.a-z0-9]*)$ ]]; then
  wanted=("route-census==$package")
elif [ -d "$package" ]; then
  wanted=(--no-index --find-links "$(cd "$package" && pwd)" route-census)
elif [ -f "$package" ]; then
  wanted=(--no-index "$(cd "$(dirname "$package")" && pwd)/$(basename "$package")")
elif [[ $package == https://* ]]; then
  wanted=(--no-index "$package")
elif [ -n "$package" ]; then
  echo "install.sh: $package is no version, file, folder or https URL" >&2 && exit 2
fi

# Python and rustup both look in the working folder, which may hold a pull request.
cd "$(dirname "$0")/.."
if [ -z "$package" ]; then
  echo "No package was named, so census is compiled. That needs Rust and takes minutes." >&2
  exec cargo install --locked --path . --root "$folder"
fi
python=python3
"$python" -c '' 2>/dev/null || python=python
exec "$python" -m pip install --quiet --disable-pip-version-check --no-deps --only-binary :all: \
  --upgrade --target "$folder" "${wanted[@]}"
