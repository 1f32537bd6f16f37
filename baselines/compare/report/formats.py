"""Tables for the terminal, Markdown and LaTeX. In each, the user's text stays text."""

import re
from collections.abc import Iterable

import rich.box
import rich.table
from rich.console import Console
from rich.text import Text

from baselines.compare.report.tables import Table

_LATEX = {letter: f"\\{letter}" for letter in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after a row's end, these two would be read as its arguments
    "*": "{*}",
    "±": r"$\pm$",
}


def one_line(text: str) -> str:
    """With no control character, which a terminal would obey."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", text)


def show(tables: Iterable[Table], console: Console) -> None:
    for table in tables:
        console.print(Text(one_line(table.title), "bold"), soft_wrap=True)
        for columns in _fitted(table, console.width):
            grid = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0))
            for index in columns:
                grid.add_column(
                    Text(table.headings[index]),
                    justify="left" if index in table.words else "right",
                    width=min(_width(table, index), max(console.width // 2, 1)),
                    overflow="fold",
                )
            for row in table.rows:
                grid.add_row(*(Text(one_line(row[index])) for index in columns))
            console.print(grid)
        if table.note:
            console.print(Text(one_line(table.note)))
        console.print()


def _width(table: Table, index: int) -> int:
    cells = (*table.headings[index].split(), *(row[index] for row in table.rows))
    return max(Text(one_line(cell)).cell_len for cell in cells)


def _fitted(table: Table, width: int) -> list[list[int]]:
    """A table too wide for the screen goes on below, so that no figure is cut."""
    parts = [[0]]
    for index in range(1, len(table.headings)):
        needed = sum(min(_width(table, each), width // 2) + 2 for each in (*parts[-1], index))
        if needed > width + 1 and len(parts[-1]) > 1:
            parts.append([0])
        parts[-1].append(index)
    return parts


def markdown(tables: Iterable[Table]) -> str:
    def text(cell: str) -> str:
        return re.sub(r"[\\`*\[\]<>|&$~#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line(cell))

    lines = []
    for table in tables:
        rules = ["---" if index in table.words else "--:" for index in range(len(table.headings))]
        rows = [map(text, table.headings), rules, *(map(text, row) for row in table.rows)]
        lines += [f"### {text(table.title)}", "", *(f"| {' | '.join(row)} |" for row in rows), ""]
        lines += [text(table.note), ""] if table.note else []
    return "\n".join(lines)


def latex(tables: Iterable[Table]) -> str:
    def text(cell: str) -> str:
        return one_line(cell).translate(str.maketrans(_LATEX))

    lines = [r"% Needs \usepackage{booktabs,adjustbox}"]
    for table in tables:
        sides = ("l" if index in table.words else "r" for index in range(len(table.headings)))
        head, *body = (" & ".join(map(text, row)) + r" \\" for row in (table.headings, *table.rows))
        lines += [
            r"\begin{table}[htbp]",
            r"\centering",
            rf"\caption{{{text(f'{table.title}. {table.note}'.strip())}}}",
            r"\begin{adjustbox}{max width=\linewidth}",
            rf"\begin{{tabular}}{{{''.join(sides)}}}",
            *(r"\toprule", head, r"\midrule", *body, r"\bottomrule"),
            r"\end{tabular}",
            r"\end{adjustbox}",
            "\\end{table}\n",
        ]
    return "\n".join(lines)
