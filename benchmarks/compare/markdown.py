"""Numbers and tables as text, and their places in a page."""

import math
import re

from .results import Figure
from .targets import Verdict

Row = dict[str, str]


def number(value: float | None) -> str:
    """To three digits."""
    if value is None:
        return ""
    if value == math.inf:
        return "never"
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def median(figure: Figure | None) -> str:
    return number(figure["median"]) if figure else ""


def with_spread(figure: Figure | None) -> str:
    """Half of the distance from the 10th to the 90th percentile."""
    if figure is None:
        return ""
    return f"{median(figure)} ±{(figure['p90'] - figure['p10']) / 2 / figure['median']:.0%}"


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.0%}"


def judged(verdict: Verdict) -> str:
    sign = "≥" if verdict.at_least else "≤"
    return f"{number(verdict.value)} ({sign} {number(verdict.bound)}) {verdict.word}"


def table(caption: str, rows: list[Row]) -> str:
    """A row's first cell is its name. Rows and columns that hold nothing else are left out."""
    rows = [row for row in rows if any(list(row.values())[1:])]
    columns = [key for key in (rows[0] if rows else ()) if any(row[key] for row in rows)]
    lines = [columns, ["---"] * len(columns), *([row[key] for key in columns] for row in rows)]
    body = "".join(f"| {' | '.join(cells)} |\n" for cells in lines)
    return f"{caption}\n\n{body}\n" if rows else ""


def aligned(text: str) -> str:
    """For a terminal."""

    def align(match: re.Match[str]) -> str:
        rows = [line[2:-2].split(" | ") for line in match[0].splitlines() if "---" not in line]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "".join("  ".join(map(str.ljust, row, widths)).rstrip() + "\n" for row in rows)

    return re.sub(
        r"(?m)(^\|.*\n)+", align, re.sub(r"\*\*missed\*\*", "MISSED", text).replace("`", "")
    )


def with_section(page: str, name: str, text: str) -> str:
    """Replaces what is between the section's markers. A page without them gets them at its end."""
    begin, end = f"<!-- begin {name}: written by ./dev bench -->\n", f"<!-- end {name} -->\n"
    before, found, rest = page.partition(begin)
    if not found:
        return f"{page}\n{begin}\n{text}{end}" if text else page
    if end not in rest:
        raise SystemExit(f"the page lacks {end.strip()}")
    return f"{before}{begin}\n{text}{rest[rest.index(end) :]}"
