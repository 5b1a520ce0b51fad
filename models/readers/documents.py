"""Read JSON, and the same shapes in Python: lists of edges, `P[s][a]` tables and arrays."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from ..building import MAX_STATES, check_size
from ..errors import InputError
from .arrays import read_arrays
from .contents import Contents, from_mappings, with_nodes
from .fields import ARRAYS, key_of, locate
from .nested import is_nested_table, read_nested
from .numbers import Numeral
from .records import UNDIRECTED
from .text import check_values, quoted
from .values import as_flag

_LISTS = ("transitions", "edges", "links")
_NODE_LINK = (*_LISTS, "nodes", "graph", "directed", "multigraph")
_SHAPES = (
    'give one list that is not empty ("edges", "links" or "transitions"), arrays "P" and "R", or '
    "a table in which P[state][action] lists [probability, next state, reward, terminated]."
)


def read_json(text: str, axes: str | None) -> Contents:
    return read_document(_parse(text), axes)


def read_document(document: Any, axes: str | None) -> Contents:
    lists = [document.get(name) for name in _LISTS] if isinstance(document, Mapping) else []
    if not any(map(_holds_edges, lists)) and is_nested_table(document):
        return read_nested(document)
    if isinstance(document, list | tuple):
        if len(document) == 2 and not isinstance(document[0], Mapping):
            return read_arrays(document[0], document[1], axes)
        document = {"edges": document}
    if not isinstance(document, Mapping):
        raise InputError(_SHAPES)
    if document.get("format") == "poisonplan-plan":
        raise InputError("this is a plan, not an environment; run it with `poisonplan simulate`.")
    names = list(document)
    keys = {name: names[index] for name, index in locate(names, ARRAYS).items()}
    if "P" in keys and is_nested_table(document[keys["P"]]):
        contents, used = read_nested(document[keys["P"]]), [keys["P"]]
    elif len(keys) == len(ARRAYS) and not _holds_edges(document[keys["P"]]):
        contents, used = read_arrays(document[keys["P"]], document[keys["R"]], axes), keys.values()
    else:
        return _edge_list(document)
    return replace(contents, settings={key: document[key] for key in names if key not in used})


def _holds_edges(entries: Any) -> bool:
    return isinstance(entries, list) and any(isinstance(entry, Mapping) for entry in entries[:1])


def _edge_list(document: Mapping[Any, Any]) -> Contents:
    parts = {key_of(key): value for key, value in document.items()}
    names = [name for name in _LISTS if isinstance(parts.get(name), list | tuple) and parts[name]]
    if len(names) != 1:
        raise InputError(_SHAPES)
    [name] = names
    graph = parts.get("graph")
    settings = {**(graph if isinstance(graph, Mapping) else {}), **document}
    for key, value in settings.items():
        if key_of(key) == "directed" and value is not None and as_flag(value) is False:
            raise InputError(f'{UNDIRECTED}, and set "directed" to true.')
    entries: Sequence[Any] = parts[name]
    check_size(0, len(entries))
    for row, entry in enumerate(entries):
        if not isinstance(entry, dict):
            raise InputError(
                f'{name}[{row}] is not an object; write {{"source": "s", "target": "t", '
                '"reward": 1}.'
            )
    contents = from_mappings(entries, lambda row: f"{name}[{row}]")
    return replace(
        _with_declared(contents, parts.get("nodes", [])),
        settings={key: value for key, value in settings.items() if key_of(key) not in _NODE_LINK},
    )


def _with_declared(contents: Contents, nodes: Any) -> Contents:
    """Without an id for each node, edges may name their nodes as they like."""
    if isinstance(nodes, list):
        objects = [dict(node) if isinstance(node, Mapping) else {"id": node} for node in nodes]
        if all(node.get("id") is not None for node in objects):
            return with_nodes(contents, ((node.pop("id"), node) for node in objects))
    return replace(contents, ignored=[*contents.ignored, "nodes"])


def _parse(text: str) -> Any:
    """Numbers stay as written, since they can be the names of states."""
    check_values(text, ",")
    check_values(text, "[")
    check_size(0, text.count("{") - MAX_STATES)
    try:
        return json.loads(
            text, parse_int=cache(Numeral), parse_float=Numeral, object_pairs_hook=_object
        )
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
