"""Draws a base and its changes from a seed, and fills in their `<name>` blanks."""

import json
import re
from dataclasses import dataclass, replace
from itertools import combinations
from random import Random

from .space import Level, Part, Space

BLANK = re.compile(r"<([a-z_]+)(#\d)?(\|json)?>")


@dataclass(frozen=True)
class Drawn:
    """A part with a seed of its own, so that it stays the same when another part is taken away."""

    part: Part
    seed: str


@dataclass(frozen=True)
class Recipe:
    space: Space
    name: str
    base: Drawn
    changes: tuple[Drawn, ...]

    @property
    def level(self) -> Level:
        return max(drawn.part.level for drawn in (self.base, *self.changes))

    @property
    def about(self) -> str:
        changes = " and ".join(drawn.part.name for drawn in self.changes)
        return f"Base: {self.base.part.name}. Changed: {changes or 'nothing'}."

    def smaller(self) -> list["Recipe"]:
        """Each recipe with fewer of these changes, the smallest first."""
        sizes = range(len(self.changes))
        return [replace(self, changes=kept) for size in sizes for kept in combinations(self.changes, size)]

    def fill(self, text: str, seed: str) -> str:
        def one(blank: re.Match[str]) -> str:
            value = self._value(blank[1], seed + (blank[2] or ""))
            return json.dumps(value) if blank[3] else value

        return BLANK.sub(one, text)

    def _value(self, name: str, seed: str) -> str:
        for drawn in (*reversed(self.changes), self.base):
            if name in drawn.part.fixes:
                return self.fill(drawn.part.fixes[name], drawn.seed)
        if name in self.space.shared:
            entries, seed = self.space.shared[name], self.base.seed
        else:
            entries = self.space.choices[name]
        return self.fill(Random(f"{seed}/{name}").choice(entries), seed)


def draw(space: Space, seed: str, number: int) -> Recipe:
    name = f"{space.host}-{seed}-{number}"
    random = Random(name)

    def pick(parts: list[Part], place: int) -> Drawn:
        return Drawn(random.choices(parts, [part.weight for part in parts])[0], f"{name}/{place}")

    base = pick(space.bases, 0)
    fitting = [change for change in space.changes if change.fits(base.part)]
    count = random.choice([1, 2, 2])
    return Recipe(space, name, base, tuple(pick(fitting, place + 1) for place in range(count)))


def control(space: Space) -> Recipe:
    """No guard and no rule. Unless the effect happens here, its absence elsewhere shows nothing."""
    nothing = Part("no protection", 1, Level.STATIC, frozenset(), frozenset(), {}, [])
    return Recipe(space, f"{space.host}-control", Drawn(nothing, ""), ())
