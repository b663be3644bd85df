#!/usr/bin/env bash
# The pre-commit hook. It installs census once, into pre-commit's own clone of this repository.
# Usage: pre-commit.sh [--package=PACKAGE] [CENSUS_FLAGS...], where PACKAGE is as for install.sh.
set -euo pipefail
here=$(dirname "$0") package='' flags=()
for word; do
  case $word in --package=*) package=${word#*=} ;; *) flags+=("$word") ;; esac
done

# A wheel that was rebuilt under the same name is another package.
key=$({
  echo "$package"
  if [ -f "$package" ]; then cat "$package"; elif [ -d "$package" ]; then cat "$package"/*.whl; fi
} | git hash-object --stdin)
folder=$here/../target/pre-commit/$key
[ -x "$folder/bin/census" ] || "$here/install.sh" "$folder" "$package"
exec "$folder/bin/census" report --project-only --fail-on fault ${flags[@]+"${flags[@]}"}
