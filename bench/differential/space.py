"""Reads a host's data file: its healthy bases, its changes, and the lists that they draw from."""

import tomllib
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
Edit = dict[str, Any]


class Level(IntEnum):
    """What it takes to see a change. census is held only to the answers that could see it."""

    STATIC = 0  # the files show it
    PROBE = 1  # only running the hooks shows it, so a scan may believe the declaration
    CALL = 2  # the call is no longer a canary, so a route's status says nothing about it


@dataclass(frozen=True)
class Part:
    """A healthy base, or a change to one."""

    name: str
    weight: float
    level: Level
    tags: frozenset[str]
    needs: frozenset[str]
    fixes: dict[str, str]
    edits: list[Edit]

    def fits(self, base: "Part") -> bool:
        return not self.needs or bool(self.needs & base.tags)


@dataclass(frozen=True)
class Space:
    host: str
    tool: str
    machine: list[Edit]
    shared: dict[str, list[str]]
    choices: dict[str, list[str]]
    bases: list[Part]
    changes: list[Part]


def hosts() -> list[str]:
    return sorted(file.stem for file in (HERE / "hosts").glob("*.toml"))


def load(host: str) -> Space:
    own = _read(HERE / "hosts" / f"{host}.toml")
    files = [*(_read(HERE / "shared" / f"{name}.toml") for name in own["include"]), own]
    return Space(
        host=host,
        tool=own["tool"],
        machine=[edit for file in files for edit in file.get("machine", [])],
        shared=_lists(files, "shared"),
        choices=_lists(files, "choices"),
        bases=[_part(**entry) for file in files for entry in file.get("base", [])],
        changes=[_part(**entry) for file in files for entry in file.get("change", [])],
    )


def _read(file: Path) -> dict[str, Any]:
    return tomllib.loads(file.read_text(encoding="utf-8"))


def _lists(files: list[dict[str, Any]], table: str) -> dict[str, list[str]]:
    """Lists of one name add up. A string is a list of words."""
    lists: dict[str, list[str]] = {}
    for file in files:
        for name, entries in file.get(table, {}).items():
            lists.setdefault(name, []).extend(entries.split() if isinstance(entries, str) else entries)
    return lists


def _part(
    name: str,
    weight: float = 1,
    level: str = "static",
    tags: list[str] | None = None,
    needs: list[str] | None = None,
    fix: dict[str, str] | None = None,
    edits: list[Edit] | None = None,
) -> Part:
    seen_at = Level[level.upper()]
    return Part(name, weight, seen_at, frozenset(tags or ()), frozenset(needs or ()), fix or {}, edits or [])
