"""docs/torch-operators.md names the core ATen ops that fall back, and no others."""

import pytest
import torch
import torch.nn.functional as nn
from operator_table import CORE_OPS, documented

from fusejit.torch import report, reset_report
from fusejit.torch._lower import lower
from fusejit.torch._ops.decompositions import decompositions
from fusejit.torch._ops.registry import RULES

# Sizes and numbers are the host's business, and AOTAutograd rewrites what mutates.
NOT_COMPUTED = {"sym_numel", "sym_storage_offset", "_local_scalar_dense"}

# For each op, an operand of shape [2, 65] gives a case that falls back.
CASES = {
    "_embedding_bag": lambda x: torch.ops.aten._embedding_bag(
        x, (x[0] > 0).long(), torch.arange(2), mode=2
    )[0],
    "convolution": lambda x: nn.conv1d(x.long(), x[None, :, :3].long()),
    "grid_sampler_2d": lambda x: nn.grid_sample(
        x[None, None], x[None, None, :, :2], "bicubic", align_corners=True
    ),
    "index": lambda x: x[x > 0],
    "index_put": lambda x: x.index_put((torch.arange(2) >= 0,), -x),
    "scatter_reduce": lambda x: x.scatter_reduce(0, (x > 0).long(), x, "amax"),
    "sort": lambda x: x.sort(),
    "topk": lambda x: x.topk(9),
}


def test_the_ops_that_always_fall_back_are_those_without_a_rule():
    lacking = {
        op.overloadpacket.__name__
        for op in CORE_OPS
        if not (
            op in RULES or op in decompositions() or op._can_decompose() or op._schema.is_mutable
        )
    }
    assert lacking - NOT_COMPUTED == {op for op, when in documented().items() if when == "always"}


def test_each_other_row_has_a_case():
    assert CASES.keys() == {op for op, when in documented().items() if when != "always"}


@pytest.mark.parametrize("op", CASES)
def test_a_case_falls_back_by_name_and_is_right(op):
    x = torch.randn(2, 65)
    reset_report()
    torch.testing.assert_close(lower(CASES[op], x)(x), CASES[op](x))
    assert [each.op.split(".")[1] for each in report().fallbacks] == [op]
