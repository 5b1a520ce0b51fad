"""Read GraphML files and networkx graphs."""

from typing import TYPE_CHECKING, Any
from xml.etree import ElementTree

from ..building import check_size
from ..errors import InputError
from .records import Contents, Record, record_of
from .text import check_values, quoted

if TYPE_CHECKING:
    from networkx import Graph

UNDIRECTED = "the graph is undirected; make each edge point the way that the victim moves"


def read_networkx(graph: "Graph[Any]") -> Contents:
    if not graph.is_directed():
        raise InputError(f"{UNDIRECTED}, in a networkx.DiGraph.")
    check_size(len(graph), graph.number_of_edges())
    edges = enumerate(graph.edges(data=True), 1)
    return Contents([_edge(count, *edge) for count, edge in edges], list(graph), graph.graph)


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

    edges, usual = graph.findall("{*}edge"), defaults("edge")
    nodes = [node.get("id") for node in graph.findall("{*}node")]
    check_size(len(nodes), len(edges))
    directed = "false" if graph.get("edgedefault") == "undirected" else "true"
    records = []
    for count, edge in enumerate(edges, 1):
        if edge.get("directed", directed) in ("false", "0"):
            raise InputError(f'edge {count}: {UNDIRECTED}, and set edgedefault="directed".')
        values = {**usual, **edge.attrib, **data(edge, f"edge {count}")}
        records.append(_edge(count, edge.get("source"), edge.get("target"), values))
    return Contents(records, nodes, {**defaults("graph"), **data(graph, "the graph")})


def _edge(count: int, source: object, target: object, values: dict[Any, Any]) -> Record:
    place = f"edge {count} ({quoted(source)} to {quoted(target)})"
    return record_of(place, values)._replace(source=source, target=target)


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
