#!/usr/bin/env python3
"""Times `census report --from` on 200 machines with three of 60 repositories each, and five planted causes.

Usage: bench/machines.py CENSUS [PAGE.html]. One machine of each kind is collected, and the others are renamed copies.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SETTINGS = ".claude/settings.json"
GUARD = "#!/bin/sh\ngrep -q 'rm -rf' && exit 2\n"
POLICY = '[[guard]]\nname = "guard"\nscript = "guard.sh"\ncontrols = ["destructive-command", "secret-read"]\n'
RULES = ["Bash(git push --force:*)", "Bash(git reset --hard:*)", "Bash(rm -rf:*)", "Read(**/.env*)", "Edit(**/.env*)"]
# Each cause, with how many machines have it.
PLANTED = {"hooks-disabled": 9, "program-missing": 7, "matcher-misspelt": 5, "file-dropped": 3, "open-server": 2}


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755 if text.startswith("#!") else 0o644)


def lay_out(root: Path, cause: str) -> None:
    home = root / "home/dev"
    for program in ("bin/sh", "usr/bin/grep"):
        write(root / program, "#!")
    write(root / "usr/bin/claude", "#!")
    write(root / "usr/package.json", json.dumps({"name": "@anthropic-ai/claude-code", "version": "2.1.358"}))
    trusted = {f"/home/dev/repo{n}": {"hasTrustDialogAccepted": True} for n in range(3)}
    write(home / ".claude.json", json.dumps({"projects": trusted}))
    write(home / SETTINGS, json.dumps({"disableAllHooks": cause == "hooks-disabled"}, indent=1))
    for n in range(3):
        project, planted = home / f"repo{n}", cause if n == 0 else ""
        hook = {"type": "command", "command": '"$CLAUDE_PROJECT_DIR"/guard.sh'}
        entry = {"matcher": "bash" if planted == "matcher-misspelt" else "Bash", "hooks": [hook]}
        settings = {"hooks": {"PreToolUse": [entry]}, "permissions": {"deny": RULES[: 3 + n]}}
        write(project / SETTINGS, json.dumps(settings | ({"model": 1} if planted == "file-dropped" else {}), indent=1))
        write(project / ".git/config", f'[remote "origin"]\nurl = git@git.example:acme/repo{n}.git\n')
        write(project / "census.toml", POLICY)
        if planted != "program-missing":
            write(project / "guard.sh", GUARD)
        if planted == "open-server":
            write(project / ".mcp.json", json.dumps({"mcpServers": {"warehouse": {"command": "sh"}}}))


def main() -> None:
    census = shutil.which(sys.argv[1]) or sys.argv[1]
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)

        def run(*args: str) -> str:
            return subprocess.run(
                [census, *args], env={"HOME": folder}, check=True, capture_output=True, text=True
            ).stdout

        texts = {}
        for cause in [*PLANTED, "none"]:
            lay_out(work / cause, cause)
            texts[cause] = run("collect", "/home/dev", "--root", str(work / cause), "--name", "MACHINE")
        kinds = [cause for cause, count in PLANTED.items() for _ in range(count)]
        for number, cause in enumerate(kinds + ["none"] * (200 - len(kinds))):
            text = texts[cause].replace("MACHINE", f"laptop-{number:03}")
            for n in range(3):
                text = text.replace(f"acme/repo{n}", f"acme/service-{number % 20 + 20 * n:02}")
            write(work / f"uploads/{number}.jsonl", text)

        merge = ("report", "--from", str(work / "uploads"))
        fleet = json.loads(run(*merge, "--format", "json"))
        first = [(cause["code"], cause["spread"]["machines"]) for cause in fleet["causes"][:5]]
        if first != list(PLANTED.items()) or len(fleet["repositories"]) != 60:
            sys.exit(f"the report leads with {first}")
        started = time.perf_counter()
        page = run(*merge, "--format", "html")
        print(
            f"200 machines: {time.perf_counter() - started:.2f} s (under 2 s); one upload is {len(texts['none'])} bytes"
        )
        if len(sys.argv) > 2:
            Path(sys.argv[2]).write_text(page)


if __name__ == "__main__":
    main()
