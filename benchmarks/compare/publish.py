"""Writes the results, the tables and the chart into one folder."""

from pathlib import Path

from .chart import chart
from .markdown import with_section
from .results import Json, replace_file, save
from .tables import sections

RESULTS, PAGE, CHART = "performance.json", "performance.md", "performance.svg"


def publish(results: Json, folder: Path) -> None:
    save(results, folder / RESULTS)
    page = (folder / PAGE).read_text() if (folder / PAGE).exists() else "# Performance\n"
    for name, text in sections(results).items():
        page = with_section(page, name, text)
    replace_file(folder / PAGE, page)
    for machine, measured in results.get("machines", {}).items():
        if svg := chart(machine, measured.get("workloads", {})):
            return replace_file(folder / CHART, svg)
