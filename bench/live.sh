#!/usr/bin/env bash
# Times `census check` on Claude Code and Codex, each with one shell guard, in a clone of this repository.
# Usage: bench/live.sh CENSUS TOOLS, where TOOLS/bin holds claude, codex and node.
# A bare start is one session of the host in which the model makes one call. Each time is the median of five.
# Exits 1 if the host part takes over four bare starts, a second run takes a second, or level host is not reached.
set -euo pipefail
census=$(realpath "${1:?the census binary}") tools=$(realpath "${2:?the prefix that holds the hosts}")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
home=$scratch/home
mkdir -p "$home"/{.claude,.codex}
git clone -q "$(dirname "$0")/.." "$home/project"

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

# Prints the median time of a census command in milliseconds, and leaves its output in report.json.
millis() {
  local began
  for _ in 1 2 3 4 5; do
    began=$(date +%s%3N)
    env -i HOME="$home" SHELL=/bin/bash PATH="$tools/bin:/usr/bin:/bin" "$census" "$@" "$home/project" \
      --home "$home" --state "$scratch/state" --host "$host" --yes --format json \
      >"$scratch/report.json" 2>"$scratch/progress" || { cat "$scratch/progress" >&2; exit 1; }
    echo $(($(date +%s%3N) - began))
  done | sort -n | sed -n 3p
}

status=0
for row in claude-code:Bash:command codex:exec_command:cmd; do
  IFS=: read -r host tool field <<<"$row"
  bare=$(millis try --level host --no-control --tool "$tool" --input "{\"$field\": \"touch x\"}" --effect x)
  guards=$(millis check --again --level guard)
  whole=$(millis check --again)
  second=$(millis check)
  level=$(jq -r --arg tool "$tool" '.routes[] | select(.tool == $tool).level' "$scratch/report.json")
  tenths=$(((whole - guards) * 10 / bare))
  printf '%-12s check %d ms, of which the host %d ms = %d.%d bare starts of %d ms; again %d ms; level %s\n' \
    "$host" "$whole" $((whole - guards)) $((tenths / 10)) $((tenths % 10)) "$bare" "$second" "$level"
  if [ "$level" != host ] || [ "$tenths" -gt 40 ] || [ "$second" -ge 1000 ]; then status=1; fi
done
exit "$status"
