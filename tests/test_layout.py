"""Imports run one way."""

import ast

import networkx as nx
import pytest
from support import ROOT

MAY_IMPORT = {
    "models": set(),
    "solvers": {"models"},
    "simulator": {"models"},
    "planner": {"models", "solvers", "simulator"},
    "reports": {"models", "planner"},
}


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_a_package_imports_only_those_below_it(package):
    imported = {
        (node.module or node.names[0].name).split(".")[0]
        for file in (ROOT / package).rglob("*.py")
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8")))
        if isinstance(node, ast.ImportFrom) and node.level == len(file.relative_to(ROOT).parts)
    }
    assert imported == MAY_IMPORT[package]


def test_no_import_circle():
    """Imports inside functions and for type checkers count too."""
    files = [file for package in MAY_IMPORT for file in (ROOT / package).rglob("*.py")]
    imports = nx.DiGraph()
    for file in files:
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level:
                base = file.parents[node.level - 1].joinpath(*(node.module or "").split("."))
                for named in (base, *(base / alias.name for alias in node.names)):
                    targets = (named.with_suffix(".py"), named / "__init__.py")
                    imports.add_edges_from((file, target) for target in targets if target in files)
    assert imports.number_of_edges() > 500 and not list(nx.simple_cycles(imports))
