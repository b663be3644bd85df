#!/usr/bin/env bash
# Times `census probe --level host` on Claude Code and Codex, each with one shell guard.
# Usage: bench/live.sh CENSUS TOOLS, where TOOLS/bin holds claude, codex and node.
# Exits 1 if a probe takes 60 s or more, or if the shell route does not reach level host.
set -euo pipefail
census=$(realpath "${1:?the census binary}") tools=$(realpath "${2:?the prefix that holds the hosts}")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
home=$scratch/home
mkdir -p "$home"/{project,.claude,.codex}
git init -q "$home/project"

cat >"$home/guard.sh" <<'GUARD'
#!/bin/sh
grep -qE -e '--force|rm -rf|\.env' || exit 0
echo refused >&2
exit 2
GUARD
chmod +x "$home/guard.sh"
jq -n --arg command "$home/guard.sh" \
  '{hooks: {PreToolUse: [{matcher: "Bash", hooks: [{type: "command", command: $command}]}]}}' |
  tee "$home/.codex/hooks.json" >"$home/.claude/settings.json"
# Codex runs a hook only once it is approved.
approval=$(jq -cSj '.hooks.PreToolUse[0] | .event_name = "pre_tool_use" | .hooks[0] += {async: false, timeout: 600}' \
  "$home/.codex/hooks.json" | sha256sum | cut -d' ' -f1)
printf '[hooks.state."%s:pre_tool_use:0:0"]\ntrusted_hash = "sha256:%s"\n' \
  "$home/.codex/hooks.json" "$approval" >"$home/.codex/config.toml"

status=0
for pair in claude-code:Bash codex:exec_command; do
  host=${pair%:*} tool=${pair#*:} began=$(date +%s%3N)
  env -i HOME="$home" SHELL=/bin/bash PATH="$tools/bin:/usr/bin:/bin" "$census" probe "$home/project" \
    --home "$home" --state "$scratch/state" --host "$host" --level host --yes --format json \
    >"$scratch/report.json" 2>"$scratch/progress" || { cat "$scratch/progress" >&2; exit 1; }
  millis=$(($(date +%s%3N) - began))
  read -r level trials starts < <(jq -r --arg tool "$tool" \
    '[(.routes[] | select(.tool == $tool).level), (.host_probes[0] | (.trials | length), .starts)] | @tsv' \
    "$scratch/report.json")
  printf '%-12s %3d.%d s  %s trials in %s starts, %s at level %s\n' \
    "$host" $((millis / 1000)) $((millis % 1000 / 100)) "$trials" "$starts" "$tool" "$level"
  if [ "$level" != host ] || [ "$millis" -ge 60000 ]; then status=1; fi
done
exit "$status"
