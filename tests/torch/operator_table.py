"""PyTorch's core ATen ops, and what the docs say of them."""

import re
from pathlib import Path

import torch


def _overload(qualified):
    name, _, overload = qualified.removeprefix("aten::").partition(".")
    return getattr(getattr(torch.ops.aten, name), overload or "default")


_ATEN = [name for name in torch._C._dispatch_get_all_op_names() if name.startswith("aten::")]
CORE_OPS = [op for op in map(_overload, _ATEN) if torch.Tag.core in op.tags]


def documented():
    """When each op of the table falls back."""
    page = (Path(__file__).parents[2] / "docs/torch-operators.md").read_text()
    section = page.split("## Core ops that fall back")[1].split("\n## ")[0]
    rows = re.findall(r"^\| (`.*) \| (.*) \|$", section, re.MULTILINE)
    return {op: when for ops, when in rows for op in re.findall(r"`(\w+)`", ops)}
