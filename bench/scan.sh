#!/usr/bin/env bash
# Times `census scan` beside its peers, in scratch homes, and prints each ratio with its target.
# Usage: bench/scan.sh CENSUS [MEGABYTES_FOR_THE_LARGE_RUN]
# Needs on PATH: hyperfine, jq, python3, rg, agnix, and ccusage's native binary.
set -euo pipefail

census=$(realpath "$1")
large=${2:-3000}
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
agnix=$(command -v agnix) ccusage=$(command -v ccusage) rg=$(command -v rg) hyperfine=$(command -v hyperfine)

# means HOME FOLDER RUNS COMMAND...: each command's mean wall time in ms, on one line.
means() {
  (cd "$2" && env -i HOME="$1" PATH=/usr/bin:/bin "$hyperfine" -N -i --warmup 3 --runs "$3" \
    --export-json "$work/times.json" "${@:4}" >/dev/null 2>&1)
  jq -r '[.results[].mean * 1000] | @tsv' "$work/times.json"
}

# row WHAT OURS PEER THEIRS TARGET
row() { awk -v what="$1" -v a="$2" -v peer="$3" -v b="$4" -v most="$5" 'BEGIN {
  printf "%-28s %8.1f ms  %-16s %8.1f ms  %5.2fx  (at most %sx)\n", what, a, peer, b, a / b, most }'; }

small_project() {
  (cd "$project" && env -i HOME="$home" PATH=/usr/bin:/bin "$census" scan --format json) |
    jq -e ".hosts | length == $1" >/dev/null
  # In turns, so that a change in the machine's speed falls on both.
  read -r ours theirs < <(for _ in $(seq 10); do means "$home" "$project" 10 "$census scan" "$agnix ."; done |
    awk '{ a += $1; b += $2 } END { print a / NR, b / NR }')
  row "small project, $1 hosts" "$ours" "agnix ." "$theirs" 2.0
}

cp -R "$here/../fixtures/example/home/dev" "$work/home"
home=$work/home project=$work/home/shop
sed -i.bak "s#/home/dev#$home#" "$home/.claude.json" "$home/.codex/config.toml"
git init -q "$project"
small_project 2

guard=$project/.claude/hooks/no-wreck.sh
put() { mkdir -p "$(dirname "$1")" && cat >"$1"; }
put "$project/.gemini/settings.json" <<<'{"hooks": {"BeforeTool": [{"matcher": "run_shell_command", "hooks": [{"type": "command", "command": "'"$guard"'"}]}]}}'
put "$project/.github/hooks/guard.json" <<<'{"version": 1, "hooks": {"preToolUse": [{"type": "command", "bash": "'"$guard"'"}]}}'
put "$project/.cursor/hooks.json" <<<'{"version": 1, "hooks": {"beforeShellExecution": [{"command": "'"$guard"'"}]}}'
put "$project/.opencode/plugins/guard.js" <<<'export const Guard = async () => ({ "tool.execute.before": async () => {} })'
put "$project/.pi/extensions/guard.ts" <<<'export default (pi) => pi.on("tool_call", () => {})'
put "$home/.openclaw/openclaw.json" <<<'{ plugins: { enabled: true } }'
small_project 8

# transcripts MEGABYTES: writes them, checks census's counts, and sets `scan`.
transcripts() {
  root=$work/transcripts
  rm -rf "$root"
  python3 "$here/make_transcripts.py" "$root" "$1" | jq -S . >"$work/true.json"
  mkdir -p "$root/home/dev/project"
  scan="$census scan /home/dev/project --root $root --home /home/dev --state $work/state"
  $scan --format json | jq -S 'reduce (.routes[] | select(.calls > 0)) as $r ({}; .[$r.host][$r.tool] = $r.calls)' |
    diff - "$work/true.json"
}

transcripts 300
read -r ours theirs claude codex < <(means "$root/home/dev" "$root/home/dev" 20 "$scan" "$ccusage daily --offline --json" \
  "$rg -uu -g *.jsonl -cF '\"tool_use\"' .claude/projects" "$rg -uu -g *.jsonl -cF '\"function_call\"' .codex/sessions")
row "300 MB of transcripts" "$ours" "ccusage daily" "$theirs" 0.5
row "300 MB of transcripts" "$ours" "rg -c" "$(jq -n "$claude + $codex")" 2.0

# The same calls against rules alone. Codex has none here, so only Claude Code's are held against any.
put "$root/home/dev/.claude/settings.json" <<<'{"permissions": {"deny": ["Bash(git push --force *)", "Bash(rm -rf *)", "Read(./.env)"]}}'
replay="$census replay /home/dev/project --root $root --home /home/dev --format json"
test "$($replay | jq .calls)" = "$(jq '[.[][]] | add' "$work/true.json")"
read -r replayed scanned < <(means "$root/home/dev" "$root/home/dev" 10 "$replay" "$scan")
row "replay of 300 MB, rules" "$replayed" "census scan" "$scanned" 3.0

transcripts "$large"
row "$large MB of transcripts" "$(means "$root/home/dev" "$root" 5 "$scan")" "300 MB, scaled" "$(jq -n "$ours * $large / 300")" 1.2
# shellcheck disable=SC2086
python3 -c 'import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(f"peak memory                  {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024:8.1f} MB  (under 64 MB)")' $scan
