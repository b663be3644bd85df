#!/usr/bin/env bash
# Fails if the checkout has a fault, or is worse than BASE. The policy and the baseline come from BASE.
# Usage, in the project's folder: gate.sh BASE [probe|report] [CENSUS_FLAGS...]
# `probe` runs the hooks of both commits in a sandbox. `report` only reads files.
set -euo pipefail
base=${1:?the commit to compare with} verb=${2:-probe}
shift $(($# < 2 ? $# : 2))
case $verb in probe | report) ;; *) echo "gate.sh: expected probe or report, not $verb" >&2 && exit 2 ;; esac

work=$(mktemp -d)
trap 'rm -rf "$work"; git worktree prune' EXIT
git worktree add --quiet --detach "$work/base" "$base" || exit 2
before=$work/base/$(git rev-parse --show-prefix)
mkdir -p "$before"

# census finds the nearest policy by itself, but the head must be told which one that was.
census "$verb" "$before" --project-only --yes --state "$work/state" --format json \
  --output "$work/baseline.json" || [ $? = 1 ]
policy=$(jq -r '.policy.file // empty' "$work/baseline.json")
[ -n "$policy" ] || { policy=$work/default.toml && : >"$policy"; }

census "$verb" . --project-only --yes --state "$work/state" --policy "$policy" \
  --baseline "$work/baseline.json" --fail-on fault,regression "$@"
