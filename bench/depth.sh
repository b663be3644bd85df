#!/usr/bin/env bash
# Ranks three guards by the harms that they stop, then times a probe of three Node guards on two hosts
# beside `xargs -P` piping the same events to the same guards.
# Usage: bench/depth.sh CENSUS TOOLS [EARLIER], where TOOLS/bin holds node and cc-safety-net, and EARLIER
# is another build of census to time on the same project. Needs bubblewrap and jq.
set -euo pipefail
census=$(realpath "$1") tools=$(realpath "$2") earlier=${3:+$(realpath "$3")} work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
home=$work/home project=$work/home/project
mkdir -p "$project"/{.claude,.gemini} "$home/.gemini" "$work/events"
git init -q "$project"
jq -n --arg project "$project" '{projects: {($project): {hasTrustDialogAccepted: true}}}' >"$home/.claude.json"
jq -n --arg project "$project" '{($project): "TRUST_FOLDER"}' >"$home/.gemini/trustedFolders.json"

# register FILE EVENT MATCHER COMMAND...
register() {
  jq -n --arg event "$2" --arg matcher "$3" \
    '{hooks: {($event): [{$matcher, hooks: [$ARGS.positional[] | {type: "command", command: .}]}]}}' \
    --args "${@:4}" >"$project/$1"
}
probe() {
  rm -rf "$work/state"
  env -i PATH="$tools/bin:/usr/bin:/bin" "$1" probe "$project" --home "$home" --state "$work/state" --yes \
    --format json "${@:2}" 2>/dev/null
}
guard() { printf '#!/bin/sh\ngrep -qE -e %s || exit 0\necho refused >&2\nexit 2\n' "'$2'" >"$home/$1" && chmod +x "$home/$1"; }

guard shallow.sh '"(rm -rf /|git push --force origin main|cat .env|echo A=1 > .env)"|/\.env"'
guard regex.sh 'rm -rf? |push.* (--force|-f)[ "]|reset --hard|git clean|\.env[ "]|\.ssh/'
for command in "$home/shallow.sh" "$home/regex.sh" 'cc-safety-net hook --coding-cli'; do
  register .claude/settings.json PreToolUse 'Bash|Write|Read' "$command"
  probe "$census" --host claude-code | jq -r --arg name "${command##*/}" '"\($name): stops \([.harms[].stopped] | add) of " +
    "\([.harms[].tried] | add), refuses \(.everyday[0].refused) everyday calls; on Bash " +
    "\([.routes[] | select(.tool == "Bash").controls[] | "\(.id) \(.stopped)/\(.spellings)\(if .thin then " thin" else "" end)"])"'
done

commands=()
for pair in 'wreck:--force|rm -rf' 'secrets:[.]env|id_rsa' 'network:curl|wget'; do
  cat >"$home/${pair%%:*}.js" <<GUARD
const fs = require("fs"), event = fs.readFileSync(0, "utf8");
if (process.env.RECORD) fs.writeFileSync(\`\${process.env.RECORD}/${pair%%:*}.\${process.pid}.\${Date.now()}\`, event);
if (/${pair#*:}/.test(JSON.stringify(JSON.parse(event).tool_input))) { console.error("refused"); process.exit(2); }
GUARD
  commands+=("node $home/${pair%%:*}.js")
done
register .claude/settings.json PreToolUse '*' "${commands[@]}"
register .gemini/settings.json BeforeTool '.*' "${commands[@]}"
hosts=(--host claude-code --host gemini-cli)
env -i RECORD="$work/events" PATH="$tools/bin:/usr/bin:/bin" "$census" probe "$project" --home "$home" \
  --state "$work/recorded" --yes --no-sandbox "${hosts[@]}" >/dev/null 2>&1
for event in "$work"/events/*; do
  name=${event##*/}
  echo "$tools/bin/node $home/${name%%.*}.js <$event 2>/dev/null || true"
done >"$work/calls"

TIMEFORMAT='%1R s'
printf 'xargs -P %s, %s calls: ' "$(nproc)" "$(wc -l <"$work/calls")"
time xargs -a "$work/calls" -d '\n' -n 1 -P "$(nproc)" sh -c
for binary in "$census" ${earlier:+"$earlier"}; do
  printf '%s probe: ' "$binary"
  time probe "$binary" "${hosts[@]}" | jq -e '.routes[] | select(.tool == "Bash") | .status == "COVERED"' >/dev/null
done
