#!/usr/bin/env bash
# Times one call of a guard, alone and behind `census hook`.
# Usage: bench/hook.sh CENSUS. Needs hyperfine and jq.
set -euo pipefail
census=$(realpath "$1") work=$(mktemp -d) hyperfine=$(command -v hyperfine)
trap 'rm -rf "$work"' EXIT
git init -q "$work/project"
cd "$work/project"
printf '#!/bin/sh\ngrep -q -e --force || exit 0\nexit 2\n' >guard.sh
chmod +x guard.sh

adapter="$census hook --host codex --name guard --project . -- ./guard.sh"
for command in 'git status' 'git push --force'; do
  jq -n --arg cwd "$PWD" --arg command "$command" \
    '{hook_event_name: "PreToolUse", cwd: $cwd, tool_name: "Bash", tool_input: {command: $command}}' >event.json
  # shellcheck disable=SC2086 # The adapter is a whole command line.
  answer=$(env -i HOME="$work" PATH=/usr/bin:/bin $adapter <event.json | jq -r .hookSpecificOutput.permissionDecision)
  env -i HOME="$work" PATH=/usr/bin:/bin "$hyperfine" -i --warmup 20 --runs 300 \
    --export-json times.json "./guard.sh <event.json" "$adapter <event.json" >/dev/null 2>&1
  read -r alone behind added < <(jq -r '[.results[].mean * 1000] | . + [.[1] - .[0]] | @tsv' times.json)
  printf '%-6s alone %.1f ms, behind the adapter %.1f ms: %.1f ms added  (under 5 ms)\n' "${answer:-pass}" "$alone" "$behind" "$added"
done
