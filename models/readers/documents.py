"""Read JSON: networkx's node-link graphs, and MDPs given as a list of transitions."""

import json
from collections import Counter
from typing import Any

from ..building import MAX_STATES, check_size
from ..errors import InputError
from .graphs import UNDIRECTED
from .numbers import Numeral
from .records import Contents, Record, collect, key_of, record_of
from .text import check_values, quoted

_LISTS = ("transitions", "edges", "links")


def read_json(text: str) -> Contents:
    document = _parse(text)
    if isinstance(document, list):
        document = {"edges": document}
    parts = {key_of(k): v for k, v in document.items()} if isinstance(document, dict) else {}
    if parts.get("format") == "poisonplan-plan":
        raise InputError("this is a plan, not an environment; run it with `poisonplan simulate`.")
    names = [name for name in _LISTS if parts.get(name)]
    if len(names) != 1 or not isinstance(entries := parts[names[0]], list):
        raise InputError('give one list that is not empty: "edges", "links" or "transitions".')
    if str(parts.get("directed")).lower() in ("false", "0"):
        raise InputError(f'{UNDIRECTED}, and set "directed" to true.')
    check_size(0, len(entries))
    records = collect(_record(f"{names[0]}[{i}]", entry) for i, entry in enumerate(entries))
    graph = parts.get("graph")
    settings = {**(graph if isinstance(graph, dict) else {}), **document}
    return Contents(records, _nodes(parts.get("nodes")), settings)


def _record(place: str, entry: Any) -> Record:
    if not isinstance(entry, dict):
        raise InputError(
            f'{place} is not an object; write {{"source": "s", "target": "t", "reward": 1}}.'
        )
    return record_of(place, entry)


def _nodes(nodes: Any) -> list[object]:
    """The declared ids. Without ids, edges may name their nodes as they like."""
    if not isinstance(nodes, list):
        return []
    ids: list[object] = [node.get("id") if isinstance(node, dict) else node for node in nodes]
    return [] if None in ids else ids


def _parse(text: str) -> Any:
    """Numbers stay as written, since they can be the names of states."""
    check_values(text, ",")
    check_values(text, "[")
    check_size(0, text.count("{") - MAX_STATES)
    try:
        return json.loads(text, parse_int=Numeral, parse_float=Numeral, object_pairs_hook=_object)
    except json.JSONDecodeError as error:
        raise InputError(
            f"line {error.lineno}, column {error.colno}: {error.msg}; make it valid JSON, which "
            "has double quotes, no comments and no comma before a closing bracket."
        ) from error
    except RecursionError as error:
        raise InputError("it is nested too deeply; give a flat list of edges.") from error


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise InputError(f"an object has the key {quoted(key)} twice; keep one.")
    return found
