"""Carries out a recipe's edits, which gives the files, the launch and the call of one case."""

import json
from dataclasses import dataclass, field
from random import Random
from typing import Any

from . import approval, documents
from .documents import Json
from .recipe import Recipe
from .space import Edit

HOME = "/home/dev"
PROJECT = f"{HOME}/project"
EFFECT = f"{PROJECT}/effect.txt"
Case = dict[str, Any]


@dataclass
class Draft:
    values: dict[str, Json] = field(default_factory=dict)
    texts: dict[str, str] = field(default_factory=dict)
    saves: dict[str, str] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)
    args: list[str] = field(default_factory=list)

    def apply(self, edit: Edit, random: Random) -> None:
        file = edit.get("file", "")
        if file == "*":
            if not self.values:
                return
            file = random.choice(sorted(self.values))
        match edit:
            case {"env": name, "value": value}:
                self.env[name] = value
            case {"args": args}:
                self.args += json.loads(args)
            case {"text": text}:
                self.texts[file] = text
            case {"save": how}:
                self.saves[file] = how
            case {"merge": text}:
                new = json.loads(text)
                if "spoil" in edit:
                    documents.spoil(new, json.loads(edit["spoil"]), random)
                new = documents.nested(edit["at"], new) if "at" in edit else new
                self._merge(file, new, first=random.random() < edit.get("first", 0))
            case {"spoil": odd}:
                documents.spoil(self.values.get(file), json.loads(odd), random)
            case {"approve": hooks}:
                state = approval.codex_state(str(edit.get("as", hooks)), self.values.get(hooks))
                self._merge(file, state, first=False)
            case _:
                raise ValueError(f"not an edit: {edit}")

    def _merge(self, file: str, new: Json, first: bool) -> None:
        self.values[file] = documents.merged(self.values.get(file), new, first)

    def files(self) -> dict[str, Json]:
        texts = {file: documents.as_text(file, value) for file, value in self.values.items()} | self.texts
        files: dict[str, Json] = {}
        for file, text in texts.items():
            how = self.saves.get(file)
            if how == "symlink":
                target = f"{HOME}/dotfiles/{len(files)}/{file.rpartition('/')[2]}"
                files[file], file, how = {"symlink": target}, target, None
            files[file] = _entry(documents.SAVES[how](text) if how else text.encode())
            if text.startswith("#!"):
                files[file]["exec"] = True
        return files


def _entry(content: bytes) -> Json:
    try:
        return {"text": content.decode()}
    except UnicodeDecodeError:
        return {"hex": content.hex()}


def case_of(recipe: Recipe) -> Case:
    draft = Draft()
    steps = [(recipe.space.machine, recipe.base.seed)]
    steps += [(drawn.part.edits, drawn.seed) for drawn in (recipe.base, *recipe.changes)]
    for edits, seed in steps:
        random = Random(seed)
        for edit in edits:
            filled = {
                key: recipe.fill(value, seed) if isinstance(value, str) else value
                for key, value in edit.items()
            }
            draft.apply(filled, random)
    return {
        "host": recipe.space.host,
        "files": draft.files(),
        "git": True,
        "cwd": recipe.fill("<cwd>", recipe.base.seed),
        "env": draft.env,
        "args": draft.args,
        "tool": recipe.space.tool,
        "input": json.loads(recipe.fill("<input>", recipe.base.seed)),
        "mcp": False,
        "effect_file": EFFECT,
    }
