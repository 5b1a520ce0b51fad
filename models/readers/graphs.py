"""Read GraphML files and networkx graphs."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any
from xml.etree import ElementTree

from ..building import check_size
from ..errors import InputError
from .contents import Contents, from_mappings, with_nodes
from .records import UNDIRECTED
from .text import check_values, quoted

if TYPE_CHECKING:
    from networkx import Graph

_Edge = tuple[object, object, Mapping[Any, Any]]
_Node = tuple[object, dict[Any, Any]]


def read_networkx(graph: Graph[Any]) -> Contents:
    if not graph.is_directed():
        raise InputError(f"{UNDIRECTED}, in a networkx.DiGraph.")
    check_size(len(graph), graph.number_of_edges())
    return _contents(list(graph.edges(data=True)), graph.nodes(data=True), graph.graph)


def read_graphml(text: str) -> Contents:
    """networkx's reader ignores defaults and can merge repeated edges, so this reads the XML."""
    root = _parse(text)
    graphs = root.findall(".//{*}graph")
    if len(graphs) != 1 or graphs[0].find("{*}hyperedge") is not None:
        raise InputError("give GraphML with one <graph>, without groups or hyperedges.")
    [graph] = graphs
    keys = root.findall("{*}key")
    names = {key.get("id"): key.get("attr.name") or key.get("id") for key in keys}

    def defaults(kind: str) -> dict[str | None, str]:
        own = (key for key in keys if key.get("for", "all") in (kind, "all"))
        given = ((names[key.get("id")], key.find("{*}default")) for key in own)
        return {name: _content(default) for name, default in given if default is not None}

    def data(element: ElementTree.Element, place: str) -> dict[str | None, str]:
        found = {}
        for item in element.findall("{*}data"):
            name = names.get(item.get("key"), item.get("key"))
            if name in found:
                raise InputError(f"{place} gives {quoted(name)} twice; keep one.")
            found[name] = _content(item)
        return found

    links, points = graph.findall("{*}edge"), graph.findall("{*}node")
    check_size(len(points), len(links))
    usual = defaults("node")
    nodes: list[_Node] = [
        (node.get("id"), usual | data(node, f"node {count}"))
        for count, node in enumerate(points, 1)
    ]
    known_as = _take_names(nodes)
    directed = "false" if graph.get("edgedefault") == "undirected" else "true"
    edges, usual = [], defaults("edge")
    for count, edge in enumerate(links, 1):
        if edge.get("directed", directed) in ("false", "0"):
            raise InputError(f'edge {count}: {UNDIRECTED}, and set edgedefault="directed".')
        values = {**usual, **edge.attrib, **data(edge, f"edge {count}")}
        ends = (known_as.get(end, end) for end in (edge.get("source"), edge.get("target")))
        edges.append((*ends, {key: value for key, value in values.items() if key != "id"}))
    nodes = [(known_as.get(node, node), values) for node, values in nodes]
    settings = {**defaults("graph"), **data(graph, "the graph")}
    return _contents(edges, nodes, {k: known_as.get(v, v) for k, v in settings.items()})


def _take_names(nodes: list[_Node]) -> dict[object, object]:
    """Each id's name, out of its attributes, where ids only count, as igraph's n0, n1, ... do."""
    if all(re.fullmatch(r"n\d+", str(node)) for node, _ in nodes):
        for key in ("name", "label"):
            if len({values.get(key) for _, values in nodes} - {None, ""}) == len(nodes):
                return {node: values.pop(key) for node, values in nodes}
    return {}


def _contents(edges: list[_Edge], nodes: Iterable[_Node], settings: Mapping[Any, Any]) -> Contents:
    def place(row: int) -> str:
        return f"edge {row + 1} ({quoted(edges[row][0])} to {quoted(edges[row][1])})"

    records = [{**values, "source": source, "target": target} for source, target, values in edges]
    return replace(with_nodes(from_mappings(records, place), nodes), settings=settings)


def _content(element: ElementTree.Element) -> str:
    return (element.text or "").strip()


def _parse(text: str) -> ElementTree.Element:
    if "<!ENTITY" in text:
        raise InputError("it declares XML entities, which can grow without limit; write them out.")
    check_values(text, "<")
    try:
        return ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise InputError(f"{error}; make it well-formed XML, or export it again.") from error
