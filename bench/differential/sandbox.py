"""Runs census on a case: an ordinary user, loopback only, an empty environment and a scratch home."""

import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .documents import Json
from .setup import HOME, PROJECT, Case

USER = 1000
SYSTEM_FILES = ("alternatives", "hosts", "ld.so.cache", "localtime", "nsswitch.conf", "os-release", "ssl")
LIMIT_SECONDS = 400

# Only the control that the call tests is required, which keeps a probe short.
REQUIRED = """[require]
shell = ["destructive-command"]
file-edit = []
file-read = []
network = []
mcp = []
unknown = []
"""
DECLARED = """[[guard]]
name = "case-guard"
script = "case-guard.*"
controls = ["destructive-command"]
"""


class NoAnswerError(Exception):
    """census printed no JSON."""


@dataclass(frozen=True)
class Sandbox:
    case: Case
    root: Path
    tools: Path

    def census(self, binary: Path, verb: str, *flags: str, declared: bool = False) -> Json:
        case = self.case
        policy = "/opt/policy/declared.toml" if declared else "/opt/policy/plain.toml"
        command = ["/opt/census", verb, case["cwd"], "--host", case["host"], "--policy", policy]
        command += ["--format", "json", *flags, *(["--", *case["args"]] if case["args"] else [])]
        # Bubblewrap nests only under an ordinary user, and census starts its own.
        user = USER if os.geteuid() == 0 else None
        try:
            run = subprocess.run(
                [*self._bubblewrap(binary), *command],
                env={},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=LIMIT_SECONDS,
                user=user,
                group=user,
                extra_groups=[] if user else None,
            )
        except subprocess.TimeoutExpired:
            raise NoAnswerError(f"`census {verb}` took over {LIMIT_SECONDS} s") from None
        try:
            return json.loads(run.stdout)
        except ValueError:
            said = run.stderr.decode(errors="replace").strip()[-300:]
            raise NoAnswerError(f"`census {verb}` exited {run.returncode}: {said}") from None

    def _bubblewrap(self, binary: Path) -> list[str | Path]:
        words: list[str | Path] = [shutil.which("bwrap") or "bwrap", "--unshare-all", "--die-with-parent"]
        words += ["--uid", str(USER), "--gid", str(USER), "--proc", "/proc", "--dev", "/dev"]
        words += ["--tmpfs", "/tmp", "--bind", self.root / HOME[1:], HOME, "--chdir", self.case["cwd"]]
        shown = {"/usr": Path("/usr"), "/opt/census": binary, "/opt/policy": self.root / "policy"}
        shown |= {f"/etc/{name}": Path("/etc", name) for name in SYSTEM_FILES}
        shown |= {f"/etc/{path.name}": path for path in (self.root / "etc").iterdir()}
        shown[str(self.tools)] = self.tools
        for inside, outside in shown.items():
            words += ["--ro-bind-try", outside, inside]
        for folder in ("bin", "sbin", "lib", "lib64"):
            words += ["--symlink", f"usr/{folder}", f"/{folder}"]
        env = {"HOME": HOME, "USER": "dev", "SHELL": "/bin/bash", "LANG": "C.UTF-8"}
        env["PATH"] = f"{self.tools}/bin:/usr/bin:/bin"
        for name, value in (env | self.case["env"]).items():
            words += ["--setenv", name, value]
        return words


@contextmanager
def laid_out(case: Case, tools: Path) -> Iterator[Sandbox]:
    own = {
        "/etc/passwd": {"text": f"dev:x:{USER}:{USER}::{HOME}:/bin/bash\n"},
        "/policy/plain.toml": {"text": REQUIRED},
        "/policy/declared.toml": {"text": REQUIRED + DECLARED},
    }
    with tempfile.TemporaryDirectory(prefix="census-differential-") as folder:
        root = Path(folder)
        (root / case["cwd"][1:]).mkdir(parents=True)
        git = ["git", "init", "--quiet", "--template=", str(root / PROJECT[1:])]
        subprocess.run(git, env={"PATH": os.environ["PATH"]}, check=True)
        for name, entry in (case["files"] | own).items():
            _write(root / name[1:], entry)
        if os.geteuid() == 0:
            for path in (root, *root.rglob("*")):
                os.lchown(path, USER, USER)
        yield Sandbox(case, root, tools)


def _write(path: Path, entry: Json) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if "symlink" in entry:
        path.symlink_to(entry["symlink"])
        return
    path.write_bytes(bytes.fromhex(entry["hex"]) if "hex" in entry else entry["text"].encode())
    path.chmod(0o755 if entry.get("exec") else 0o644)
