"""What `evaluate` returns."""

from pathlib import Path

from baselines.compare.report import formats, tables
from baselines.compare.report.findings import Findings
from warehouse_env.support.files.saving import publish


class Results(Findings):
    """`rows` has a flat dict for each run, as in `results.csv`. `str()` gives Markdown tables."""

    earlier: Path | None = None  # where `save` moved the files that it replaced

    def save(self, folder: str | Path) -> None:
        """Write `results.csv`, `report.html`, `tables.md` and `tables.tex`."""
        from baselines.compare.report import html  # Matplotlib is slow to load

        every = tables.all_tables(self)
        files = {
            "results.csv": self.csv(),
            "tables.md": formats.markdown(every),
            "tables.tex": formats.latex(every),
            "report.html": html.report(self),
        }
        encoded = {name: text.encode(errors="replace") for name, text in files.items()}
        self.earlier = publish(Path(folder), encoded)

    def __str__(self) -> str:
        return formats.markdown(tables.all_tables(self))
