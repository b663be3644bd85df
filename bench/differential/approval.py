"""What Codex stores when a person approves its hooks. No data file could spell the hash."""

import hashlib
import json
import re

from .documents import Json

HASHED_IF_WRITTEN = ("type", "command", "timeout", "async", "statusMessage", "onFailure")


def codex_state(source: str, document: Json) -> Json:
    """The rows for each hook in `document`, as far as it still has the shape of a hook file."""
    rows = {}
    events = document.get("hooks") if isinstance(document, dict) else None
    for event, groups in events.items() if isinstance(events, dict) else ():
        name = re.sub(r"(?<!^)(?=[A-Z])", "_", event).lower()
        for group_index, group in _tables(groups):
            for index, handler in _tables(group.get("hooks")):
                rows[f"{source}:{name}:{group_index}:{index}"] = {"trusted_hash": _hash(name, group, handler)}
    return {"hooks": {"state": rows}}


def _tables(entries: Json) -> list[tuple[int, dict[str, Json]]]:
    listed = entries if isinstance(entries, list) else []
    return [(index, entry) for index, entry in enumerate(listed) if isinstance(entry, dict)]


def _hash(event: str, group: dict[str, Json], handler: dict[str, Json]) -> str:
    written = {key: handler[key] for key in HASHED_IF_WRITTEN if handler.get(key) is not None}
    identity: Json = {"event_name": event, "hooks": [{"async": False, "timeout": 600, **written}]}
    if group.get("matcher") is not None:
        identity["matcher"] = group["matcher"]
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return "sha256:" + hashlib.sha256(text.encode(errors="replace")).hexdigest()
