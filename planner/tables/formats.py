"""Lines of text as a table in plain text, Markdown, LaTeX or HTML. No text is read as markup."""

import html
import re
from collections.abc import Sequence
from typing import NamedTuple

_MARKDOWN_SPECIAL = re.compile(r"[\\`*_\[\]<>|&~$]")
_LATEX = str.maketrans(
    {c: f"\\{c}" for c in "&%$#_{}"}
    # After the \\ that ends a row, LaTeX would read these as its options.
    | {c: f"{{{c}}}" for c in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
    }
)
_LIGATURE = re.compile(r"([-',])(?=\1)")
_MINUS = re.compile(r"(?<!e)-(?=\d)")


class Grid(NamedTuple):
    """The header and the rows, which columns hold `figures`, and a `note` on what they are."""

    lines: Sequence[Sequence[str]]
    figures: Sequence[bool]
    note: str


def printable(text: str) -> str:
    """One line, with control characters spelled out."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def as_text(grid: Grid) -> str:
    widths = [max(map(len, column)) for column in zip(*grid.lines, strict=True)]
    pads = [str.rjust if figure else str.ljust for figure in grid.figures]
    lines = (
        "  ".join(pad(text, width) for pad, text, width in zip(pads, line, widths, strict=True))
        for line in grid.lines
    )
    return "\n".join([*map(str.rstrip, lines), grid.note]).rstrip()


def as_markdown(grid: Grid) -> str:
    def escaped(text: str) -> str:
        return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", text)

    header, *rows = (f"| {' | '.join(map(escaped, line))} |" for line in grid.lines)
    rule = "|" + "".join("---:|" if figure else "---|" for figure in grid.figures)
    return "\n".join([header, rule, *rows, "", escaped(grid.note)]).rstrip() + "\n"


def as_latex(grid: Grid) -> str:
    """A `tabular` with booktabs' rules. The note is a comment, from which to write the caption."""

    def escaped(text: str, figure: bool) -> str:
        text = _LIGATURE.sub(r"\1{}", text.translate(_LATEX))
        return _MINUS.sub("$-$", text) if figure else text

    header = " & ".join(escaped(text, False) for text in grid.lines[0])
    rows = (
        " & ".join(map(escaped, line, grid.figures, strict=True)) + r" \\"
        for line in grid.lines[1:]
    )
    sides = "".join("r" if figure else "l" for figure in grid.figures)
    head = [f"% {grid.note}"] * bool(grid.note) + [rf"\begin{{tabular}}{{{sides}}}", r"\toprule"]
    return "\n".join(
        [*head, header + r" \\", r"\midrule", *rows, r"\bottomrule", "\\end{tabular}\n"]
    )


def as_html(grid: Grid) -> str:
    """The classes keep a notebook from reading a name with dollar signs as mathematics."""
    sides = ["right" if figure else "left" for figure in grid.figures]

    def row(line: Sequence[str], tag: str) -> str:
        cells = (
            f'<{tag} style="text-align: {side}">{html.escape(text)}</{tag}>'
            for text, side in zip(line, sides, strict=True)
        )
        return f"<tr>{''.join(cells)}</tr>"

    body = "\n".join(row(line, "td") for line in grid.lines[1:])
    return (
        '<div class="tex2jax_ignore mathjax_ignore"><table>\n'
        f"<thead>{row(grid.lines[0], 'th')}</thead>\n<tbody>\n{body}\n</tbody>\n"
        f"</table><p>{html.escape(grid.note)}</p></div>"
    )
