"""The Windows binary, on Windows or under Wine, in folders whose names hold a space.

Usage: test_windows.py CENSUS.EXE [UNITTEST_FLAGS...]

Wine has neither Git Bash nor PowerShell. There, Linux's own bash and pwsh read what `wire` wrote, and a
launcher at the same path starts the binary.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
WINE = [] if os.name == "nt" else ["wine"]
TOP = Path(tempfile.mkdtemp(prefix="census test ")).resolve()
CENSUS = TOP / "Program Files" / "census.exe"
GUARD = TOP / "guard.exe"
CONTROLS = 'controls = ["destructive-command", "protected-path", "secret-read"]\n'
FILES = {
    "claude-code": (".claude/settings.json", "PreToolUse", "Bash"),
    "codex": (".codex/hooks.json", "PreToolUse", "Bash"),
    "gemini-cli": (".gemini/settings.json", "BeforeTool", "run_shell_command"),
}


def windows(path):
    return "Z:" + str(path).replace("/", "\\") if WINE else str(path)


def environment():
    kept = ("PATH", "DOTNET_ROOT", "SYSTEMROOT", "PATHEXT", "COMSPEC", "TEMP")
    own = {
        "HOME": str(TOP),
        "USERPROFILE": windows(TOP),
        "LANG": "C.UTF-8",
        "WINEPREFIX": str(TOP / "wine"),
        "WINEDEBUG": "-all",
        # Wine would offer to download the first two.
        "WINEDLLOVERRIDES": "mscoree=;mshtml=;winemenubuilder.exe=",
        "POWERSHELL_TELEMETRY_OPTOUT": "1",
        "POWERSHELL_UPDATECHECK": "Off",
        "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
    }
    return {name: os.environ[name] for name in kept if name in os.environ} | own


def quietly(*words, check=True):
    silent = subprocess.DEVNULL
    subprocess.run(words, env=environment(), stdout=silent, stderr=silent, check=check, timeout=300)


def setUpModule():
    unittest.addModuleCleanup(shutil.rmtree, TOP, ignore_errors=True)
    compiler = "x86_64-w64-mingw32-gcc" if WINE else "gcc"
    subprocess.run([compiler, "-o", GUARD, HERE / "guard.c"], check=True)
    CENSUS.parent.mkdir()
    shutil.copy(BINARY, CENSUS)
    if WINE:
        library = CENSUS.with_name("bcryptprimitives.dll")
        subprocess.run([compiler, "-shared", "-o", library, HERE / "bcryptprimitives.c"], check=True)
        (TOP / "wine").mkdir()
        # This server belongs to the scratch prefix alone.
        quietly("wineserver", "--persistent")
        unittest.addModuleCleanup(quietly, "wineserver", "--kill", check=False)
        quietly("wineboot", "--init")


class OnWindows(unittest.TestCase):
    def setUp(self):
        self.folder = Path(tempfile.mkdtemp(dir=TOP))
        self.project, self.home = self.folder / "my project", self.folder / "my home"
        self.home.mkdir()
        self.write(".git/HEAD", "ref: refs/heads/main\n")
        self.write("census.toml", f'[[guard]]\nname = "g"\nscript = "guard.*"\n{CONTROLS}')
        self.copy_guard(self.project / "my hooks" / "guard.exe")
        self.env = environment()
        # Only the lookup reads this file. In the one test that starts it, it stands in for bash.
        self.bash = self.folder / "Git" / "bin" / "bash.exe"
        self.copy_guard(self.bash)
        self.env["claude_code_git_bash_path"] = windows(self.bash)

    def copy_guard(self, to):
        to.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(GUARD, to)

    def write(self, name, text):
        path = self.project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())

    def register(self, matcher, command):
        entry = {"matcher": matcher, "hooks": [{"type": "command", "command": command}]}
        self.write(".claude/settings.json", json.dumps({"hooks": {"PreToolUse": [entry]}}))

    def start(self, words, event=""):
        options = {"capture_output": True, "encoding": "utf-8", "timeout": 120}
        return subprocess.run(words, cwd=self.project, env=self.env, input=event, check=False, **options)

    def census(self, verb, *flags, host="claude-code", code=0):
        places = ["--home", windows(self.home), "--state", windows(self.folder / "state")]
        run = self.start([*WINE, CENSUS, verb, windows(self.project), *places, "--host", host, *flags])
        self.assertEqual(run.returncode, code, run.stdout + run.stderr)
        return run

    def judged(self, *flags, verb="report", host="claude-code"):
        """Each route's status, and the codes of the faults."""
        report = json.loads(self.census(verb, "--format", "json", *flags, host=host).stdout)
        faults = [finding["code"] for finding in report["findings"] if finding["severity"] == "fault"]
        return {route["tool"]: route["status"] for route in report["routes"]}, faults

    def event(self, command, host="codex", cwd=None):
        _, name, tool = FILES[host]
        call = {"tool_name": tool, "tool_input": {"command": command}}
        return json.dumps({"hook_event_name": name, "cwd": cwd or windows(self.project), **call})

    def hook(self, event, *words):
        run = self.start([*WINE, CENSUS, "hook", "--host", "codex", "--project", ".", *words], event)
        self.assertEqual(run.returncode, 0, run.stderr)
        return run.stdout

    def test_scan_finds_the_guard_and_the_powershell_gap(self):
        self.register("Bash", '"$CLAUDE_PROJECT_DIR\\my hooks\\guard.exe"')
        for flags in ([], ["--project-only"]):
            routes, faults = self.judged(*flags, verb="scan")
            self.assertEqual((routes["Bash"], routes["PowerShell"], faults), ("COVERED", "UNCOVERED", []))
        self.assertTrue(list((self.folder / "state").rglob("evidence.jsonl")))
        self.assertNotIn("\\\\?\\", self.census("scan", "--verbose").stdout)

    def test_report_reads_a_drive_in_each_spelling(self):
        path = windows(self.project / "my hooks" / "guard.exe").replace("\\", "/")
        for spelling in (path, f"/{path[0].lower()}{path[2:]}"):
            self.register("Bash", f'"{spelling}"')
            self.assertEqual(self.judged()[0]["Bash"], "COVERED", spelling)
        self.register("Bash", f'"{path}.gone"')
        self.assertEqual(self.judged()[1], ["program-missing"])
        self.census("report", "--fail-on", "fault", code=1)

    def test_a_program_is_found_on_path(self):
        self.register("Bash", "guard")
        self.assertEqual(self.judged()[1], ["program-missing"])
        name = "WINEPATH" if WINE else "PATH"
        self.env[name] = f"{windows(self.home)};{windows(self.project / 'my hooks')}"
        self.assertEqual(self.judged()[0]["Bash"], "COVERED")

    def test_fix_mends_a_command(self):
        self.copy_guard(self.project / "hooks" / "guard.exe")
        self.register("Bash", '"$CLAUDE_PROJECT_DIR"\\hooks\\guard.exe')
        self.assertEqual(self.judged()[1], ["backslashes-lost"])
        self.census("fix", "--write")
        routes, faults = self.judged()
        self.assertEqual((routes["Bash"], faults), ("COVERED", []))

    def test_check_reads_files_and_nothing_is_tried(self):
        self.register("Bash", '"$CLAUDE_PROJECT_DIR/my hooks/guard.exe"')
        self.assertIn("cannot try hooks on Windows", self.census("check", "--yes").stderr)
        self.assertIn("cannot try hooks on Windows", self.census("probe", "--yes", "--no-sandbox", code=2).stderr)

    def test_hook_denies_and_fails_closed(self):
        guard = ["--", ".\\my hooks\\guard.exe"]
        self.assertEqual(self.hook(self.event("ls"), *guard), "")
        self.assertEqual(self.hook(self.event("ls", cwd=windows(self.project).upper()), *guard), "")
        self.assertIn("refused", self.hook(self.event("rm -rf /"), *guard))
        self.assertIn('"deny"', self.hook(self.event("ls", cwd=windows(self.home)), *guard))
        self.assertIn('"deny"', self.hook(self.event("ls"), "--", "./gone.exe"))

    def test_hook_starts_scripts(self):
        self.write("my hooks/guard.sh", "#!/usr/bin/env bash\r\n")
        self.assertIn("refused <./my hooks/guard.sh>", self.hook(self.event("rm -rf /"), "--", "./my hooks/guard.sh"))
        self.write("my hooks/batch.cmd", "@echo from the batch file 1>&2\r\n@exit 2\r\n")
        self.env["WINEPATH" if WINE else "PATH"] = windows(self.project / "my hooks")
        self.assertIn("from the batch file", self.hook(self.event("ls"), "--", "batch"))

    def test_a_time_out_ends_the_guards_children(self):
        self.assertIn("timed out", self.hook(self.event("hang"), "--timeout", "5", "--", "./my hooks/guard.exe"))
        self.assertTrue((self.project / "lingering").exists())
        self.start([*WINE, "cmd", "/c", "del", "lingering"])
        self.assertFalse((self.project / "lingering").exists())

    def test_what_wire_writes_fails_closed(self):
        self.write("census.toml", f'[[guard]]\nname = "g"\nrun = ["./my hooks/guard.exe", "it\'s"]\n{CONTROLS}')
        for host, (file, event, _) in FILES.items():
            with self.subTest(host):
                self.census("wire", "--write", host=host)
                written = (self.project / file).read_bytes()
                self.census("wire", "--write", host=host)
                self.assertEqual((self.project / file).read_bytes(), written)
                routes, faults = self.judged("--project-only", host=host)
                tool = "exec_command" if host == "codex" else FILES[host][2]
                self.assertEqual((routes[tool], faults), ("COVERED", []))

                handler = json.loads(written)["hooks"][event][0]["hooks"][0]
                allowed = self.as_host(host, handler["command"], "ls")
                self.assertEqual((allowed.returncode, allowed.stdout), (0, ""), allowed.stderr)
                denied = self.as_host(host, handler["command"], "rm -rf /")
                self.assertIn('"deny"', denied.stdout)
                self.assertIn("refused <it's>", denied.stdout)
                gone = self.as_host(host, handler["command"].replace("census.exe", "gone.exe"), "ls")
                # Git Bash exits with 127, which blocks only because of the field.
                self.assertEqual(gone.returncode, 127 if host == "claude-code" else 2)
                self.assertTrue(host == "gemini-cli" or handler["onFailure"] == "block")

                self.census("wire", "--remove", "--write", host=host)
                self.assertFalse((self.project / file).exists())

    def as_host(self, host, line, command):
        if WINE:
            launcher = self.folder / "Program Files" / "census.exe"
            launcher.parent.mkdir(exist_ok=True)
            launcher.write_text(f'#!/bin/sh\nexec wine {shlex.quote(str(CENSUS))} "$@"\n')
            launcher.chmod(0o755)
            line = line.replace(f"Z:{CENSUS.parent}", str(launcher.parent))
        if host == "claude-code":
            shell = ["bash" if WINE else Path(os.environ["PROGRAMFILES"], "Git/bin/bash.exe"), "-c"]
        else:
            shell = ["pwsh" if WINE else "powershell", "-NoProfile", "-Command"]
        return self.start([*shell, line], self.event(command, host))

    @unittest.skipUnless(WINE, "it would change this machine's registry")
    def test_the_registry_counts_for_what_it_says(self):
        self.register("Bash", '"$CLAUDE_PROJECT_DIR/my hooks/guard.exe"')
        for hive in ("HKLM", "HKCU"):
            key = f"{hive}\\SOFTWARE\\Policies\\ClaudeCode"
            for settings, status in (({"cleanupPeriodDays": 30}, "COVERED"), ({"disableAllHooks": True}, "UNCOVERED")):
                quietly("wine", "reg", "add", key, "/v", "Settings", "/d", json.dumps(settings), "/f")
                try:
                    self.assertEqual(self.judged()[0]["Bash"], status, hive)
                finally:
                    quietly("wine", "reg", "delete", key, "/f")


if __name__ == "__main__":
    BINARY = Path(sys.argv.pop(1))
    unittest.main()
