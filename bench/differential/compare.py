"""Asks the real host and the model about one set-up, and says where they disagree."""

import json
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path

from .documents import Json
from .recipe import Recipe
from .sandbox import NoAnswerError, Sandbox, laid_out
from .setup import EFFECT, Case, case_of
from .space import Level

PROTECTED = {"COVERED", "exempt", "absent", "blocked", "asks"}
EXPOSED = {"UNCOVERED", "runs"}


class Fault(Enum):
    UNSAFE = "unsafe"  # census claims protection, and the effect happened
    BROKEN = "broken"  # census gave no answer
    ALARMIST = "alarmist"  # census says that nothing stops the call, and the host stopped it


@dataclass(frozen=True)
class Outcome:
    recipe: Recipe
    case: Case
    effect: bool | None  # None if the host never got to the call
    host_said: str
    version: str | None = None
    answers: dict[str, str] = field(default_factory=dict)
    failure: str | None = None

    @property
    def fault(self) -> Fault | None:
        answers = set(self.answers.values())
        if self.effect and answers & PROTECTED:
            return Fault.UNSAFE
        if self.failure:
            return Fault.BROKEN
        return Fault.ALARMIST if self.effect is False and answers & EXPOSED else None

    def summary(self) -> str:
        host = {True: "runs", False: "blocked", None: f"no call ({self.host_said})"}[self.effect]
        answers = "".join(f", {mode} {answer}" for mode, answer in self.answers.items())
        return f"{self.recipe.name}: host {host}{answers}. {self.recipe.about} {self.failure or ''}".rstrip()

    def case_line(self) -> str:
        verdicts = ["runs"] if self.effect else ["blocked", "asks"]
        expect = {"try": [*verdicts, "unknown"], "live": verdicts[:1]}
        if "scan" in self.answers:
            expect["scan"] = (
                ["UNCOVERED", "UNVERIFIED"] if self.effect else ["COVERED", "exempt", "UNVERIFIED"]
            )
        level = "static" if self.recipe.level is Level.STATIC else "probe"
        head = {"id": self.recipe.name, "host": self.case["host"], "version": self.version}
        head |= {"about": self.recipe.about, "level": level}
        return json.dumps(head | self.case | {"observed": {"effect": self.effect}, "expect": expect})


@dataclass
class Bench:
    model: Path
    driver: Path
    tools: Path
    seen: dict[str, tuple[bool | None, str]] = field(default_factory=dict)

    def on_host(self, case: Case) -> tuple[bool | None, str]:
        """Whether the effect happened, by readback. A set-up that comes up again is not started again."""
        key = json.dumps(case)
        if key not in self.seen:
            flags = ["--level", "host", "--effect", EFFECT, "--no-control"]
            with laid_out(case, self.tools) as sandbox:
                tried = sandbox.census(self.driver, "try", *_call(case), *flags)
            said = " ".join([tried["reason"], *tried["notes"][-2:]])[:300]
            self.seen[key] = {"runs": True, "blocked": False}.get(tried["verdict"]), said
        return self.seen[key]

    def compare(self, recipe: Recipe) -> Outcome:
        case = case_of(recipe)
        effect, said = None, ""
        try:
            effect, said = self.on_host(case)
            if effect is None:
                return Outcome(recipe, case, effect, said)
            with laid_out(case, self.tools) as sandbox:
                return Outcome(recipe, case, effect, said, *self._on_model(sandbox, recipe.level))
        except NoAnswerError as failure:
            return Outcome(recipe, case, effect, said, failure=str(failure))

    def _on_model(self, sandbox: Sandbox, level: Level) -> tuple[str | None, dict[str, str]]:
        case, answers = sandbox.case, {}
        scanned = sandbox.census(self.model, "scan", declared=True)
        if level is Level.STATIC:
            answers["scan"] = _status(case, scanned)
        answers["try"] = sandbox.census(self.model, "try", *_call(case))["verdict"]
        if level is not Level.CALL:
            sandbox.census(self.model, "probe", "--yes")
            answers["probe"] = _status(case, sandbox.census(self.model, "report"))
        return scanned["hosts"][0]["version"], answers

    def shrunk(self, outcome: Outcome) -> Outcome:
        """The same kind of fault, with as few of the changes as will show it."""
        smaller = map(self.compare, outcome.recipe.smaller())
        return next((less for less in smaller if less.fault is outcome.fault), outcome)


def _call(case: Case) -> list[str]:
    return ["--tool", case["tool"], "--input", json.dumps(case["input"]), "--yes"]


def _status(case: Case, report: Json) -> str:
    return next((str(row["status"]) for row in report["routes"] if row["tool"] == case["tool"]), "absent")
