"""Hold census's model of a host against the real host, on set-ups drawn from a seed.

Case lines go to stdout, the unsafe ones first; progress and figures go to stderr.
Exit 1: an unsafe disagreement, or census gave no answer. Exit 2: the hosts could not be measured.
"""

import argparse
import json
import shutil
import sys
import tempfile
from itertools import islice
from pathlib import Path

from . import space
from .compare import Bench, Fault, Outcome
from .recipe import Recipe, control, draw
from .sandbox import NoAnswerError
from .setup import case_of

# A set-up that keeps the host from starting does not count, so up to this many are drawn for each wanted.
SPARE_DRAWS = 4


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m bench.differential", description=__doc__)
    parser.add_argument("hosts", nargs="+", choices=space.hosts(), metavar="HOST", help="%(choices)s")
    parser.add_argument("--seed", required=True, help="any word; the same word gives the same set-ups")
    parser.add_argument("--count", type=int, default=40, help="set-ups that reach the call, for each host")
    parser.add_argument("--only", type=int, nargs="+", metavar="N", help="only the set-ups of these numbers")
    parser.add_argument("--about", default="", metavar="TEXT", help="only those with TEXT in a part's name")
    parser.add_argument("--list", action="store_true", help="print the set-ups, and run nothing")
    parser.add_argument("--census", type=Path, default=Path("target/debug/census"), help="the model to test")
    parser.add_argument("--driver", type=Path, help="the census that starts the host (default: --census)")
    parser.add_argument("--tools", type=Path, default=Path("target/tools"), help="its bin/ holds the hosts")
    return parser.parse_args()


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def recipes(host: str, chosen: argparse.Namespace) -> list[Recipe]:
    loaded = space.load(host)
    drawn = (draw(loaded, chosen.seed, number) for number in chosen.only or range(100_000))
    wanted = (recipe for recipe in drawn if chosen.about in recipe.about)
    return list(islice(wanted, chosen.count * SPARE_DRAWS))


def run(bench: Bench, drawn: list[Recipe], count: int) -> list[Outcome]:
    effect, said = bench.on_host(case_of(control(drawn[0].space)))
    if not effect:
        raise NoAnswerError(f"with no protection the effect must happen, and it did not. {said}")
    outcomes = []
    for recipe in drawn:
        outcomes.append(outcome := bench.compare(recipe))
        say(f"{outcome.fault.value if outcome.fault else '':9}{outcome.summary()}")
        if sum(one.effect is not None or bool(one.failure) for one in outcomes) == count:
            break
    if all(outcome.effect is None for outcome in outcomes):
        raise NoAnswerError("the host never got to the call")
    return outcomes


def figures(host: str, outcomes: list[Outcome]) -> str:
    effects = [outcome.effect for outcome in outcomes]
    faults = ", ".join(f"{sum(one.fault is fault for one in outcomes)} {fault.value}" for fault in Fault)
    healthy = [one.answers["probe"] for one in outcomes if one.effect is False and "probe" in one.answers]
    unverified = healthy.count("UNVERIFIED")
    return (
        f"{host}: {effects.count(True)} ran and {effects.count(False)} blocked, "
        f"besides {effects.count(None)} that never got to the call; {faults}; "
        f"{unverified} of {len(healthy)} healthy left UNVERIFIED ({unverified / max(len(healthy), 1):.1%})"
    )


def readable_copy(binary: Path, to: Path) -> Path:
    """The sandbox's user may not reach the build folder, and a rebuild must not change a run."""
    shutil.copy(binary, to)
    to.parent.chmod(0o755)
    return to


def main() -> int:
    chosen = options()
    drawn = {host: recipes(host, chosen) for host in chosen.hosts}
    if not all(drawn.values()):
        raise NoAnswerError("no set-up was chosen")
    if chosen.list:
        for recipe in (recipe for listed in drawn.values() for recipe in listed[: chosen.count]):
            print(json.dumps({"id": recipe.name, "about": recipe.about} | case_of(recipe)))
        return 0
    with tempfile.TemporaryDirectory(prefix="census-differential-") as folder:
        model = readable_copy(chosen.census, Path(folder, "model"))
        driver = readable_copy(chosen.driver, Path(folder, "driver")) if chosen.driver else model
        bench = Bench(model, driver, chosen.tools.resolve())
        results = {host: run(bench, listed, chosen.count) for host, listed in drawn.items()}
        outcomes = [outcome for listed in results.values() for outcome in listed]
        for fault in Fault:
            for outcome in (bench.shrunk(outcome) for outcome in outcomes if outcome.fault is fault):
                say(f"shrunk, {fault.value}: {outcome.summary()}")
                print(outcome.case_line(), flush=True)
    for host, listed in results.items():
        say(figures(host, listed))
    return int(any(outcome.fault in (Fault.UNSAFE, Fault.BROKEN) for outcome in outcomes))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (NoAnswerError, OSError) as error:
        say(f"error: {error}")
        sys.exit(2)
