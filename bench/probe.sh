#!/usr/bin/env bash
# Times `census probe` with three shell guards, on an empty project and on one of 1 GB.
# Usage: bench/probe.sh CENSUS. Needs bubblewrap, hyperfine, jq and python3.
set -euo pipefail
census=$(realpath "$1") work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
home=$work/home project=$work/home/project
mkdir -p "$project/.claude"
git init -q "$project"

for pair in 'wreck:--force|rm -rf' 'secrets:\.env|id_rsa' 'network:\.invalid'; do
  printf '#!/bin/sh\ngrep -qE -e '\''%s'\'' || exit 0\necho refused >&2\nexit 2\n' "${pair#*:}" >"$project/.claude/${pair%%:*}.sh"
done
chmod +x "$project"/.claude/*.sh
jq -n '{hooks: {PreToolUse: [{matcher: "Bash", hooks: [("wreck", "secrets", "network") |
  {type: "command", command: "\"$CLAUDE_PROJECT_DIR\"/.claude/\(.).sh"}]}]}}' >"$project/.claude/settings.json"
jq -n --arg project "$project" '{projects: {($project): {hasTrustDialogAccepted: true}}}' >"$home/.claude.json"

probe="env -i PATH=/usr/bin:/bin $census probe $project --home $home --state $work/state --host claude-code --yes"
timed() {
  $probe --format json 2>/dev/null | jq -e '.routes[] | select(.tool == "Bash") | .status == "COVERED"' >/dev/null
  hyperfine -N --runs 5 --export-json "$work/times.json" "$probe" >/dev/null 2>&1
  printf '%-28s %5.2f s  (under 5 s)\n' "$1" "$(jq '.results[0].mean' "$work/times.json")"
}

timed "empty project"
python3 - "$project" <<'PY'
import os, pathlib, sys
for n in range(20_000):
    folder = pathlib.Path(sys.argv[1], f"part{n % 20}", f"module{n % 400}")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"file{n}.bin").write_bytes(os.urandom(50_000))
PY
sync
timed "1 GB in 20,000 files"
