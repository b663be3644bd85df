#!/usr/bin/env bash
# Times `census scan --recursive` on 1,000 projects, and `census report --from` on 100,000 rows.
# Usage: bench/fleet.sh CENSUS. Needs hyperfine, jq and python3.
set -euo pipefail
census=$(realpath "$1") here=$(cd "$(dirname "$0")" && pwd) work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -R "$here/../fixtures/example" "$work/root"

# Each project is the example, which has two hosts, and the user's config trusts them all.
python3 - "$work/root/home/dev" <<'PY'
import json, pathlib, shutil, sys
home = pathlib.Path(sys.argv[1])
trusted = {}
with open(home / ".codex/config.toml", "a") as codex:
    for n in range(1000):
        name = f"code/team{n % 20}/project{n}"
        shutil.copytree(home / "shop", home / name)
        trusted[f"/home/dev/{name}"] = {"hasTrustDialogAccepted": True}
        codex.write(f'\n[projects."/home/dev/{name}"]\ntrust_level = "trusted"\n')
(home / ".claude.json").write_text(json.dumps({"projects": trusted}))
PY

timed() {
  hyperfine -N --warmup 1 --runs 3 --export-json "$work/times.json" "$3" >/dev/null 2>&1
  printf '%-28s %5.2f s  (under %s s)\n' "$1" "$(jq '.results[0].mean' "$work/times.json")" "$2"
}

scan="$census scan /home/dev/code --recursive --root $work/root --home /home/dev"
$scan --state "$work/first" --format json | jq -e '.projects | length == 1000' >/dev/null
timed "1,000 projects" 5 "$scan --state $work/state"

# The same rows from a second machine make up the number.
mkdir "$work/rows"
cat "$work"/first/runs/*/evidence.jsonl >"$work/rows/one.jsonl"
head -n $((100000 - $(wc -l <"$work/rows/one.jsonl"))) "$work/rows/one.jsonl" |
  sed 's/"machine":"laptop"/"machine":"other"/' >"$work/rows/two.jsonl"
"$census" report --from "$work/rows" --format json | jq -e '.routes | length == 100000' >/dev/null
timed "100,000 rows" 2 "$census report --from $work/rows"
