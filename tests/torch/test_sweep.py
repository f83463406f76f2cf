"""Each op of PyTorch's database matches eager, compiled or fallen back. See FUSEJIT_TEST_ALL."""

import os
import re

import pytest
from operator_table import CORE_OPS, documented
from sweep import OPS, VARIANTS, cases_of, run_together

IS_FULL = bool(os.environ.get("FUSEJIT_TEST_ALL"))
QUICK = ["div.floor_rounding", "index_add", "nn.functional.grid_sample", "var"]
QUICK_VARIANTS = ["f32", "bf16", "i64"]

# The variants that have no one right answer, by the names of the ops.
OPEN_QUESTIONS = {
    # Which of equal elements is taken.
    "topk": {"bf16", "f16", "i64", "i32", "u8", "special"},
    # Special values would leave the bounds unsorted, and coordinates nowhere.
    "bucketize|searchsorted|.*grid_sample.*": {"special"},
    # Whether a zero weight hides NaN and infinities.
    ".*(conv|interpolate|upsample|attention).*": {"special"},
    # Eager's running mean of an infinity is NaN.
    "(var|std)_mean.*|.*(batch|group|layer)_norm.*": {"special"},
}

# With symbolic sizes, PyTorch's own passes need these traced by Dynamo.
DIVIDE_BY_A_SIZE = re.compile(r"nn\.functional\.(huber|mse|smooth_l1)_loss")

CORE_NAMES = {op.overloadpacket.__name__ for op in CORE_OPS}
ANY_OP_MAY = re.compile("fusejit has no torch|a size depends on data|sparse|it mutates")


def variants_of(name):
    left_out = [names for pattern, names in OPEN_QUESTIONS.items() if re.fullmatch(pattern, name)]
    return [
        v for v in (VARIANTS if IS_FULL else QUICK_VARIANTS) if not any(v in s for s in left_out)
    ]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", OPS if IS_FULL else QUICK)
def test_op(name):
    for key in variants_of(name):
        variant = VARIANTS[key]
        cases = cases_of(OPS[name], variant)
        if not cases:
            continue
        by_dynamo = variant.symbolic and DIVIDE_BY_A_SIZE.fullmatch(name)
        try:
            fallbacks = run_together(cases, variant.symbolic, by_dynamo)
        except Exception as error:
            raise AssertionError(f"in {key}: {error!r}") from error
        named = {
            op.split(".")[1] for op, why in fallbacks if "." in op and not ANY_OP_MAY.search(why)
        }
        assert named & CORE_NAMES <= documented().keys(), fallbacks
        if (
            any("no rule" in why for _, why in fallbacks)
            and key == "f32"
            and name.startswith(("linalg", "fft", "special"))
        ):
            break  # the other variants would only test PyTorch
