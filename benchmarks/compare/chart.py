"""The README's chart: the total time against the number of steps, from a cold start."""

import math
from html import escape

from .results import Json

SHOWN = ("softmax", "encoder", "mnist_mlp", "lenet")
# Colours that also the colour-blind tell apart. The last is drawn on top.
LINES = {
    "onnxruntime": ("ONNX Runtime", "#999999"),
    "jax": ("JAX", "#009e73"),
    "torch_compile": ("torch.compile", "#cc79a7"),
    "torch_eager": ("PyTorch", "#e69f00"),
    "fusejit": ("fusejit", "#0072b2"),
}
STEP_DECADES = 4
STEP_LABELS = ("1", "10", "100", "1,000", "10,000")
POINTS_A_DECADE = 8
# A plot's size, and the room around it.
WIDTH, HEIGHT = 170, 190
LEFT, RIGHT, TOP, BOTTOM = 52, 22, 58, 56

# For each side, the ms of a cold start and of a step.
Costs = dict[str, tuple[float, float]]


def text(x: float, y: float, words: str, anchor: str = "middle", style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"{style}>{escape(words)}</text>'


def line(points: list[tuple[float, float]], colour: str, width: float = 1) -> str:
    path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    return f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="{width}"/>'


def duration(decade: int) -> str:
    return f"{10.0**decade:g} ms" if decade < 3 else f"{10 ** (decade - 3):,} s"


def plot(left: float, name: str, costs: Costs) -> list[str]:
    """Both axes are logarithmic."""
    exponents = [i / POINTS_A_DECADE for i in range(STEP_DECADES * POINTS_A_DECADE + 1)]
    curves = {
        side: [math.log10(start + step * 10**exponent) for exponent in exponents]
        for side, (start, step) in costs.items()
    }
    low = math.floor(min(curve[0] for curve in curves.values()))
    high = math.floor(max(curve[-1] for curve in curves.values())) + 1

    def place(exponent: float, decade: float) -> tuple[float, float]:
        return left + WIDTH * exponent / STEP_DECADES, TOP + HEIGHT * (high - decade) / (high - low)

    parts = [text(left + WIDTH / 2, TOP - 10, name, style=' font-weight="bold"')]
    for decade in range(low, high + 1):
        parts.append(line([place(0, decade), place(STEP_DECADES, decade)], "#e4e4e4"))
        parts.append(text(left - 5, place(0, decade)[1] + 4, duration(decade), "end"))
    for exponent, label in enumerate(STEP_LABELS):
        parts.append(line([place(exponent, low), place(exponent, high)], "#e4e4e4"))
        parts.append(text(place(exponent, low)[0], TOP + HEIGHT + 16, label))
    for side, curve in curves.items():
        points = list(map(place, exponents, curve))
        parts.append(line(points, LINES[side][1], 3 if side == "fusejit" else 1.5))
    return parts


def costs_of(record: Json) -> Costs:
    sides = {side: record["sides"].get(side, {}) for side in LINES}
    return {
        side: (figures["cold_ms"]["median"], figures["step_ms"]["median"])
        for side, figures in sides.items()
        if "cold_ms" in figures
    }


def chart(machine: str, records: Json) -> str | None:
    """Of `SHOWN`, or else of the first workloads there are. None if no start has been measured."""
    costs = {name: found for name, record in records.items() if (found := costs_of(record))}
    names = [name for name in SHOWN if name in costs] or list(costs)[: len(SHOWN)]
    if not names:
        return None
    pitch = LEFT + WIDTH + RIGHT
    width, height = pitch * len(SHOWN), TOP + HEIGHT + BOTTOM
    parts = [f'<rect width="{width}" height="{height}" fill="white"/>']
    for index, name in enumerate(names):
        parts += plot(index * pitch + LEFT, name, costs[name])
    drawn = [side for side in reversed(LINES) if any(side in costs[name] for name in names)]
    for index, side in enumerate(drawn):
        x, (title, colour) = LEFT + 140 * index, LINES[side]
        parts += [line([(x, 16), (x + 24, 16)], colour, 3), text(x + 30, 20, title, "start")]
    caption = (
        f"Total time against steps, from a cold start. All are called from Python, on {machine}."
    )
    parts.append(text(width / 2, height - 12, caption))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" '
        'font-family="sans-serif" font-size="11" fill="#222">\n' + "\n".join(parts) + "\n</svg>\n"
    )
