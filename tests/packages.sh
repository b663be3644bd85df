#!/usr/bin/env bash
# Builds the wheel and the npm tarballs in the dev profile. Installs each in an empty folder, with no Rust on PATH.
set -euo pipefail
cd "$(dirname "$0")/.."
checkout=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
python=python3
"$python" -c '' 2>/dev/null || python=python

"$python" -m venv "$work/builder"
PATH=$work/builder/bin:$work/builder/Scripts:$PATH
pip wheel --quiet --disable-pip-version-check --wheel-dir "$work/packages" \
  --config-settings 'maturin.build-args=--profile dev' .

without_rust=
while IFS= read -r folder; do
  [ -e "$folder/cargo" ] || [ -e "$folder/rustc" ] || without_rust+=${without_rust:+:}$folder
done <<<"${PATH//:/$'\n'}"
PATH=$without_rust

mkdir -p "$work/home" "$work/project/.claude"
cd "$work/project"
git init --quiet
flags=(--host claude-code --home "$work/home" --state "$work/state")
checks() { "$@" check "${flags[@]}" --format json >"$work/report" && grep -q UNCOVERED "$work/report"; }

"$checkout/ci/install.sh" "$work/pip" "$work"/packages/*.whl
checks "$work/pip/bin/census"

node "$checkout/npm/pack.mjs" "$work/packages" "$(node -p 'process.platform + "-" + process.arch')=$(ls "$work"/pip/bin/census*)"
npm install --prefix "$work/npm" --offline --no-audit --no-fund --loglevel error "$work"/packages/*.tgz
launcher=$work/npm/node_modules/.bin/census
checks "$launcher"

# `status N COMMAND…` passes if the command exits with N.
status() { local code=0 && { "${@:2}" >"$work/output" 2>&1 || code=$?; } && [ "$code" = "$1" ] || ! cat "$work/output"; }
status 1 "$launcher" report "${flags[@]}" --fail-on uncovered
rm -r "$work"/npm/node_modules/route-census-*
status 2 "$launcher" hook --host codex -- true

# The hook installs beside itself, so it runs from a copy.
mkdir "$work/clone" && cp -R "$checkout/ci" "$work/clone"
hook=("$work/clone/ci/pre-commit.sh" "--package=$work/packages" "${flags[@]}")
echo '{}' >.claude/settings.json
status 0 "${hook[@]}"
echo '{"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "./gone.sh"}]}]}}' >.claude/settings.json
status 1 "${hook[@]}"
echo "The wheel, the npm packages and the pre-commit hook work."
