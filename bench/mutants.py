#!/usr/bin/env python3
"""Runs cargo-mutants' mutants from one build, where `cargo mutants` builds once for each.

Usage, in a throw-away clone whose src/ it rewrites: bench/mutants.py RESULTS.json [JOBS]
Each function gets one copy of its body for each mutant, and a variable picks the copy. Mutants
that RESULTS.json already has as caught are skipped.
"""
import collections, json, os, re, signal, subprocess, sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SWITCH = """
fn mutant() -> usize {
    // Tests clear the environment, so the number comes from a file for each process group.
    static ID: std::sync::LazyLock<usize> = std::sync::LazyLock::new(|| {
        let file = format!("%s/{}", rustix::process::getpgrp().as_raw_nonzero());
        std::fs::read_to_string(file).map_or(0, |text| text.trim().parse().unwrap_or(0))
    });
    *ID
}
"""
# Filters for the tests, by the mutant's file. A mutant that only other tests catch counts as missed.
JUDGING = ["samples::the_sample", "explain::", "mutate::in_an", "policy::", "catalogue::"]
TESTS = {
    "hosts/(pi|openclaw|opencode)/": ["cases::{0}", "hosts::in_process"],
    "hosts/(\\w+)": ["cases::{0}", "hosts::{0}"],
    "universal|selector|matching": ["matchers::", "samples::the_sample"],
    "evidence": ["evidence::", "mutate::in_an", "probe::editing", "probe::a_refuted", "live::an_obeyed", "live::a_later", "samples::the_sample"],
    "": JUDGING,
}


def cargo(*args):
    return subprocess.run(["cargo", *args], capture_output=True, text=True).stdout


def offset(text, place):
    return sum(map(len, text.splitlines(True)[: place["line"] - 1])) + place["column"] - 1


def rewrite(file, text, mutants):
    """Writes the file, and returns which mutant each of its lines belongs to."""
    of_function = collections.defaultdict(list)
    for mutant in mutants:
        of_function[tuple(offset(text, mutant["function"]["span"][end]) for end in ("start", "end"))].append(mutant)
    pieces, done = [], 0
    for (start, end), theirs in sorted(of_function.items()):
        body = re.compile(r"\bfn \w+.*?\{\n", re.S).search(text, start).end()
        # Copies of a body that returns `impl Iterator` differ in type until they are collected.
        lazy = re.search(r"impl Iterator<Item = ?(.*)>$", theirs[0]["function"]["return_type"])
        gather, scatter = (f".collect::<Vec<{lazy[1]}>>()", ".into_iter()") if lazy else ("", "")
        pieces.append((text[done:body] + "(match crate::mutant() {\n", None))
        for mutant in theirs:
            first, last = (offset(text, mutant["span"][end]) for end in ("start", "end"))
            pieces.append((f"{mutant['id']} => {{ {text[body:first]}{mutant['replacement']} {text[last:end]}{gather},\n", mutant))
        pieces.append((f"_ => {{ {text[body:end]}{gather} }}){scatter} }}\n", None))
        done = end
    pieces.append((text[done:], None))
    Path(file).write_text("".join(piece for piece, _ in pieces))
    return [mutant for piece, mutant in pieces for _ in range(piece.count("\n"))]


def build(mutants, sources):
    """Drops the mutants that do not compile. Returns the others, and the test programs."""
    while True:
        owners = {file: rewrite(file, text, [m for m in mutants if m["file"] == file]) for file, text in sources.items()}
        lines = [json.loads(line) for line in cargo("test", "--no-run", "--message-format=json").splitlines()]
        errors = [line["message"] for line in lines if line.get("message", {}).get("level") == "error"]
        if not errors:
            return mutants, {line["target"]["name"]: line["executable"] for line in lines if line.get("profile", {}).get("test")}
        spans = [span for error in errors for span in error["spans"] if span["is_primary"] and span["file_name"] in owners]
        broken = {owner["id"] for span in spans if (owner := owners[span["file_name"]][span["line_start"] - 1])}
        if not broken:
            sys.exit(errors[0]["rendered"])
        mutants = [mutant for mutant in mutants if mutant["id"] not in broken]


def fails(number, *command):
    line = f'echo {number} >"{NUMBERS}/$$"; exec "$@"'
    run = subprocess.Popen(["sh", "-c", line, "sh", *command], start_new_session=True,
                           stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env={**os.environ, "INSTA_UPDATE": "no"})
    try:
        return run.wait(120) != 0
    except subprocess.TimeoutExpired:
        os.killpg(run.pid, signal.SIGKILL)
        return True
    finally:
        (NUMBERS / str(run.pid)).unlink()


def is_caught(number, file, programs):
    found, filters = next((found, names) for pattern, names in TESTS.items() if (found := re.search(pattern, file)))
    return fails(number, programs["census"]) or any(fails(number, programs["cli"], name.format(*found.groups())) for name in filters)


def main():
    saved = Path(sys.argv[1])
    results = json.loads(saved.read_text()) if saved.exists() else {}
    listed = [dict(mutant, id=number + 1) for number, mutant in enumerate(json.loads(cargo("mutants", "--list", "--json")))]
    sources = {mutant["file"]: Path(mutant["file"]).read_text() for mutant in listed}
    # A constant has no body to copy, so `cargo mutants -F` must run its mutants.
    is_apart = lambda mutant: not mutant["function"]
    results = {m["name"]: results.get(m["name"], "apart" if is_apart(m) else "untried") for m in listed}
    with open("src/main.rs", "a") as root:
        root.write(SWITCH % NUMBERS)
    NUMBERS.mkdir(exist_ok=True)
    wanted = [mutant for mutant in listed if results[mutant["name"]] in ("untried", "missed")]
    viable, programs = build(wanted, sources)
    results.update({mutant["name"]: "unviable" for mutant in wanted if mutant not in viable})
    if fails(0, programs["census"]) or fails(0, programs["cli"], *JUDGING, "evidence::", "matchers::", "cases::", "hosts::"):
        sys.exit("the tests fail with no mutant")

    def judge(mutant):
        results[mutant["name"]] = "caught" if is_caught(mutant["id"], mutant["file"], programs) else "missed"
        print(results[mutant["name"]], mutant["name"], flush=True)
        saved.write_text(json.dumps(results, indent=1))

    with ThreadPoolExecutor(int(sys.argv[2]) if sys.argv[2:] else 1) as pool:
        list(pool.map(judge, viable))
    print(dict(collections.Counter(results.values())))


NUMBERS = Path("target/mutant-numbers").resolve()
NUMBERS.parent.mkdir(exist_ok=True)
main()
