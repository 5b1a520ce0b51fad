"""The commands and programs in the docs run, and the docs' links lead somewhere."""

import re
import shlex

import pytest
from support import ROOT

from poisonplan.cli import app

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
GUIDES = ("tutorial", "my-mdp", "my-learner", "my-attack", "gymnasium", "paper-table")


def blocks(page):
    return re.findall(r"```(\w+)\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize(
    "page", ["README.md", "docs/api.md", *(f"docs/guide/{name}.md" for name in GUIDES)]
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ran, names = 0, {}
    for language, text in blocks(page):
        if language == "csv":
            (tmp_path / "graph.csv").write_text(text)
        elif language == "python":
            exec(text, names)
            ran += 1
        for line in text.splitlines():
            if language == "sh" and line.startswith("poisonplan "):
                assert not app(shlex.split(line, comments=True)[1:], standalone_mode=False), line
                ran += 1
    assert ran


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    text = page.read_text(encoding="utf-8")
    for link, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", text):
        target = page.parent / link if link else page
        assert target.exists(), link
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]
