"""The commands and programs in the docs run, and the docs' links lead somewhere."""

import re
import shlex

import pytest
from support import ROOT, cli

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"```(\w+)\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md", "docs/api.md"])
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ran = 0
    for language, text in blocks(page):
        if language == "csv":
            (tmp_path / "graph.csv").write_text(text)
        elif language == "python":
            exec(text, {})
            ran += 1
        for line in text.splitlines():
            if language == "sh" and line.startswith("poisonplan "):
                done = cli(*shlex.split(line, comments=True)[1:])
                assert done.returncode == 0, (line, done.stderr)
                ran += 1
    assert ran


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for link in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text(encoding="utf-8")):
        assert (page.parent / link).exists(), link
