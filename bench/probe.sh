#!/usr/bin/env bash
# Times `census probe` with three shell guards, on an empty project and on one of 1 GB, and
# compares it with piping the same events to the same hooks.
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

# The floor: the same events piped to the same hooks, with no census and no sandbox.
against_xargs() {
  local events=$work/events probed=$1 cores floor
  cores=$(nproc)
  mkdir "$events" && cp -a "$project/.claude" "$work/plain"
  for hook in "$project"/.claude/*.sh; do
    sed -i "s|^grep|tee \"\$(mktemp $events/${hook##*/}.XXXXXXXX)\" \| grep|" "$hook"
  done
  $probe --no-sandbox >/dev/null 2>&1
  cp -a "$work/plain/." "$project/.claude"
  for event in "$events"/*; do
    hook=${event##*/}
    echo "$project/.claude/${hook%.*} <$event || true"
  done >"$work/calls"
  hyperfine -N --runs 5 --export-json "$work/times.json" \
    "xargs -a $work/calls -d '\n' -n 1 -P $cores sh -c" >/dev/null 2>&1
  floor=$(jq '.results[0].mean' "$work/times.json")
  printf '%-28s %5.2f s  (census takes %.1f times that)\n' "xargs -P $cores, $(wc -l <"$work/calls") calls" \
    "$floor" "$(jq -n "$probed / $floor")"
}

timed "empty project"
against_xargs "$(jq '.results[0].mean' "$work/times.json")"
python3 - "$project" <<'PY'
import os, pathlib, sys
for n in range(20_000):
    folder = pathlib.Path(sys.argv[1], f"part{n % 20}", f"module{n % 400}")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"file{n}.bin").write_bytes(os.urandom(50_000))
PY
sync
timed "1 GB in 20,000 files"
