"""Imports run one way."""

import ast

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
