"""docs/onnx-operators.md comes from the registry. Run this file as a script to rewrite it."""

import textwrap
from itertools import groupby
from pathlib import Path

from onnx import defs

import fusejit.onnx

PAGE = Path(__file__).parents[2] / "docs" / "onnx-operators.md"

SCATTER = "`reduction` is `none` or `add`."
QUANTIZED = "To and from integers of 8 bits or more."
WINDOWS = "1 to 3 spatial axes."
AUTO_PAD = "`auto_pad` never crops, and `VALID` is refused with `ceil_mode`."
POOL = f"{WINDOWS} Each pad is less than the window. {AUTO_PAD}"
LIMITS = {
    "Attention": "A row with every key masked gives zeros. A float mask is added before `softcap`, "
    "as ONNX 1.21 defines it; ONNX Runtime adds it after. Refused, since those two differ: "
    "`softcap` with `is_causal`, a bool mask or `nonpad_kv_seqlen`; `is_causal` with "
    "`nonpad_kv_seqlen`.",
    "AveragePool": POOL,
    "BatchNormalization": "Without `saved_mean` and `saved_var` of opsets 9 to 13.",
    "BitCast": "Only from an integer or a bool, to an integer.",
    "Cast": "A float that an integer cannot hold saturates, and NaN gives 0.",
    "Conv": WINDOWS,
    "ConvInteger": f"{WINDOWS} It is computed in f64, so is exact but slower than Conv.",
    "ConvTranspose": f"{WINDOWS} `output_shape` fixes the image's size. `SAME_UPPER` and "
    "`SAME_LOWER` give `size * stride`, also for a window shorter than the stride, where ONNX "
    "Runtime gives less.",
    "CumProd": "It is a loop, with one pass for each position.",
    "DequantizeLinear": QUANTIZED,
    "Div": "An integer divided by 0 gives 0.",
    "Dropout": "`training_mode` only with a ratio of 0.",
    "If": "The condition must be known while tracing.",
    "Loop": "Unrolled, for at most 256 passes, unless it only counts and its shapes are steady.",
    "LpPool": AUTO_PAD,
    "MaxPool": f"{POOL} NaN wins.",
    "MaxUnpool": "`output_shape` must be the shape that is inferred: beyond that, the standard and "
    "ONNX Runtime differ.",
    "QLinearConv": "As ConvInteger.",
    "QLinearMatMul": "The result is u8, with one scale and one zero point.",
    "QuantizeLinear": QUANTIZED,
    "Resize": "Positions are exact, and a scale of 0.6 is 3/5. Refused, since the standard's text, "
    "its tests and ONNX Runtime differ: `linear` and `cubic` on integers, `align_corners` with a "
    "scale that leaves a fraction, and `tf_crop_and_resize` with `scales`.",
    "ScatterElements": SCATTER,
    "ScatterND": SCATTER,
    "Slice": "With a negative step, an end of `INT_MAX` gives nothing, as the standard says; ONNX "
    "Runtime goes on to the first element.",
    "TopK": "Its time grows with the square of the axis's length. NaN is the largest.",
    "Upsample": "`linear` only on floats.",
}

HEAD = """\
# ONNX operators

<!-- Written by tests/python/test_onnx_table.py. -->

What the [importer](onnx.md) takes from the default domain. An operator marked * goes through the
standard's own definition in other operators. Results follow [the numeric rules](numerics.md).

| Operator | Opsets | Limits |
| --- | --- | --- |
"""


def spell(rows):
    """Their opsets, with neighbouring ranges joined."""
    ranges = []
    for row in rows:
        if ranges and ranges[-1][1] + 1 == row.first_opset:
            ranges[-1][1] = row.last_opset
        else:
            ranges.append([row.first_opset, row.last_opset])
    return ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in ranges)


def page():
    rows_of = {
        name: list(rows) for name, rows in groupby(fusejit.onnx.operators(), lambda row: row.name)
    }
    assert LIMITS.keys() <= rows_of.keys()
    table = "".join(
        f"| {name}{' *' if any(row.is_function for row in rows) else ''} | {spell(rows)} "
        f"| {LIMITS.get(name, '')} |\n"
        for name, rows in rows_of.items()
    )
    standard = {schema.name for schema in defs.get_all_schemas() if not schema.domain}
    missing = textwrap.fill(", ".join(sorted(standard - rows_of.keys())) + ".", 100)
    return f"{HEAD}{table}\n## Refused by name\n\n{missing}\n"


def test_the_table_is_up_to_date():
    assert PAGE.read_text() == page(), f"it is stale: run {__file__}"


if __name__ == "__main__":
    PAGE.write_text(page())
