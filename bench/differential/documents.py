"""Config files as values: merging them, spoiling them, and saving them as people's editors do."""

import codecs
import json
import re
from collections.abc import Callable, Iterator
from random import Random
from typing import Any

Json = Any


def merged(old: Json, new: Json, first: bool) -> Json:
    """Tables merge and lists add up. With `first`, new entries go before the old."""
    if isinstance(old, dict) and isinstance(new, dict):
        keys = {**new, **old} if first else {**old, **new}
        return {key: merged(old.get(key), new[key], first) if key in new else old[key] for key in keys}
    if isinstance(old, list) and isinstance(new, list):
        return new + old if first else old + new
    return new


def nested(path: str, value: Json) -> Json:
    for key in reversed(path.split(".")):
        value = {key: value}
    return value


def spoil(document: Json, odd: Json, random: Random) -> None:
    """Makes one slip, at any depth."""
    places = list(_places(document))
    if not places:
        return
    holder, key = random.choice(places)
    value = holder[key]
    slip = random.choice(["odd", "odd", "odd", "drop", "wrap", "quote", "extra", "misspell"])
    if slip == "drop":
        del holder[key]
    elif slip == "wrap":
        holder[key] = value[0] if isinstance(value, list) and value else [value]
    elif slip == "quote" and not isinstance(value, str):
        holder[key] = json.dumps(value)
    elif slip == "extra" and isinstance(value, dict):
        value[random.choice(["comment", "$schema", "enabled", "description"])] = odd
    elif slip == "extra" and isinstance(value, list):
        value.insert(random.randint(0, len(value)), odd)
    elif slip == "misspell" and isinstance(key, str):
        holder[key[:1].swapcase() + key[1:]] = holder.pop(key)
    else:
        holder[key] = odd


def _places(value: Json) -> Iterator[tuple[Json, str | int]]:
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _places(value[key])


def as_text(file: str, document: Json) -> str:
    if file.endswith(".toml") and isinstance(document, dict):
        return "".join(f"{pair}\n" for pair in _toml_pairs(document))
    return json.dumps(document, indent=1) + "\n"


def _toml_pairs(table: dict[str, Json]) -> list[str]:
    return [f"{json.dumps(key)} = {_toml(value)}" for key, value in table.items() if value is not None]


def _toml(value: Json) -> str:
    """TOML has no null, so one is left out."""
    if isinstance(value, dict):
        return "{" + ", ".join(_toml_pairs(value)) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(_toml(entry) for entry in value if entry is not None) + "]"
    return json.dumps(value)


def _with_first_key_again(text: str) -> str:
    key = re.search(r'"[^"]*"(?=:)', text)
    return re.sub(r"\n}\n$", lambda _: f",\n {key[0]}: {{}}\n}}\n", text) if key else text


def _with_note(text: str, note: str) -> str:
    is_json = text.startswith("{\n")
    return text.replace("{", f'{{"description": "{note}",', 1) if is_json else f"{text}# {note}\n"


SAVES: dict[str, Callable[[str], bytes]] = {
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "two-boms": lambda text: codecs.BOM_UTF8 * 2 + text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "utf-16-le": lambda text: codecs.BOM_UTF16_LE + text.encode("utf-16-le"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "utf-16-bare": lambda text: text.encode("utf-16-le"),
    "latin-1": lambda text: _with_note(text, "caf\xe9").encode("latin-1", "replace"),
    "lone-surrogate": lambda text: _with_note(text, "\\ud83d").encode(),
    "raw-tab": lambda text: _with_note(text, "a\tb").encode(),
    "line-comment": lambda text: f"// note\n{text}".encode(),
    "block-comment": lambda text: text.replace("{", "{ /* note */", 1).encode(),
    "hash-comment": lambda text: f"# note\n{text}".encode(),
    "trailing-comma": lambda text: re.sub(r"\n}\n$", ",\n}\n", text).encode(),
    "missing-comma": lambda text: text.replace(",\n", "\n", 1).encode(),
    "single-quotes": lambda text: re.sub(r'"(\w+)"', r"'\1'", text, count=1).encode(),
    "no-break-space": lambda text: text.replace(" ", "\xa0", 1).encode(),
    "repeated-key": lambda text: _with_first_key_again(text).encode(),
    "twice": lambda text: text.encode() * 2,
    "final-nul": lambda text: text.encode() + b"\0",
    "cut-short": lambda text: text[:-3].encode(),
    "empty": lambda _: b"",
}
