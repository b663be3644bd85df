#!/usr/bin/env python3
"""growth.py CENSUS [WORK...]: the CPU time of a scan at one size and at ten times that size.

WORK is `hooks`, `tools` or `projects`; the default is all three. Each answer is checked before it is
timed. A figure is the least user plus system time of three runs, so other load disturbs it little.
"""

import json
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

HOME = "/home/dev"
PROJECT = f"{HOME}/project"
GUARD = '#!/bin/sh\ngrep -Eq "rm -rf|[.]env" || exit 0\necho no >&2; exit 2\n'
# The arguments of the scan, and a test of its JSON.
Job = tuple[list[str], Callable[[dict[str, Any]], bool]]


def put(root: Path, path: str, text: str) -> None:
    file = root / path.lstrip("/")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    file.chmod(0o755)


def guarded(root: Path, project: str, guards: int) -> None:
    put(root, f"{project}/.git/HEAD", "ref: refs/heads/main\n")
    entries = []
    for n in range(guards):
        put(root, f"{project}/.claude/g{n}.sh", GUARD)
        entries.append({"hooks": [{"type": "command", "command": f'"$CLAUDE_PROJECT_DIR"/.claude/g{n}.sh'}]})
    put(root, f"{project}/.claude/settings.json", json.dumps({"hooks": {"PreToolUse": entries}}, indent=2))


def trust(root: Path, folders: list[str]) -> None:
    put(
        root, f"{HOME}/.claude.json", json.dumps({"projects": {it: {"hasTrustDialogAccepted": True} for it in folders}})
    )
    put(root, f"{HOME}/.codex/config.toml", "".join(f'[projects."{it}"]\ntrust_level = "trusted"\n' for it in folders))


def session(root: Path, project: str, names: list[str]) -> None:
    rows = [
        {
            "type": "assistant",
            "cwd": project,
            "timestamp": "2026-12-01T09:00:00Z",
            "message": {"content": [{"type": "tool_use", "id": f"toolu_{n}", "name": name, "input": {}}]},
        }
        for n, name in enumerate(names)
    ]
    lines = "".join(json.dumps(row, separators=(",", ":")) + "\n" for row in rows)
    put(root, f"{HOME}/.claude/projects/{project.replace('/', '-')}/session.jsonl", lines)


def hooks(root: Path, size: int) -> Job:
    guarded(root, PROJECT, size)
    trust(root, [PROJECT])
    return [PROJECT, "--host", "claude-code"], lambda report: len(report["hooks"]) == size


def tools(root: Path, size: int) -> Job:
    guarded(root, PROJECT, 1)
    trust(root, [PROJECT])
    session(root, PROJECT, [f"mcp__server{n % 20}__tool{n}" if n % 2 else f"Tool{n}" for n in range(size)])
    return [PROJECT, "--host", "claude-code"], lambda report: sum(it["calls"] or 0 for it in report["routes"]) == size


def projects(root: Path, size: int) -> Job:
    folders = [f"{HOME}/code/team{n % 20}/project{n}" for n in range(size)]
    trust(root, folders)
    for n, folder in enumerate(folders):
        guarded(root, folder, 1)
        session(root, folder, ["Bash"])
        meta = {"type": "session_meta", "timestamp": "2026-12-01T09:00:00Z", "payload": {"cwd": folder}}
        put(root, f"{HOME}/.codex/sessions/2026/12/01/rollout-{n}.jsonl", json.dumps(meta) + "\n")
    return [f"{HOME}/code", "--recursive", "--host", "claude-code,codex"], lambda fleet: len(fleet["projects"]) == size


def cpu_so_far() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def seconds(census: str, work: Callable[[Path, int], Job], size: int) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "root")
        for program in ["/bin/sh", "/usr/bin/grep"]:
            put(root, program, "\x7fELF")
        args, is_right = work(root, size)
        scan = [census, "scan", *args, "--root", str(root), "--home", HOME, "--state", f"{scratch}/state"]
        answer = subprocess.run([*scan, "--format", "json"], check=True, stdout=subprocess.PIPE)
        if not is_right(json.loads(answer.stdout)):
            sys.exit(f"the answer for {size} {work.__name__} is wrong")
        times = []
        for _ in range(3):
            before = cpu_so_far()
            subprocess.run(scan, check=True, stdout=subprocess.DEVNULL)
            times.append(cpu_so_far() - before)
        return min(times)


def main() -> None:
    census, *chosen = sys.argv[1:]
    for work, size in [(hooks, 100), (tools, 500), (projects, 100)]:
        if work.__name__ in chosen or not chosen:
            small, large = seconds(census, work, size), seconds(census, work, 10 * size)
            print(f"{work.__name__:9}{size:5}: {small:6.2f} s {10 * size:6}: {large:6.2f} s  {large / small:4.1f}x")


if __name__ == "__main__":
    main()
