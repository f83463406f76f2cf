"""Inputs that share memory in a way that the first call's did not."""

import numpy as np
import pytest
import torch

import fusejit as fj


def bump(a, b):
    a.add_(1)
    return b * 2


def two_storages(x):
    return [torch.from_numpy(np.asarray(x))[:4] for _ in range(2)]


ARGUMENTS = {
    "apart": lambda x: (x[:4].clone(), x[4:].clone()),
    "halves": lambda x: (x[:4], x[4:]),
    "the same view": lambda x: (x[:4], x[:4]),
    "shifted": lambda x: (x[:4], x[1:5]),
    "shifted back": lambda x: (x[2:6], x[:4]),
    "two storages": two_storages,
}


@pytest.mark.parametrize("first", ["apart", "shifted", "two storages"])
def test_results_are_eagers_however_inputs_overlap(first):
    compiled = torch.compile(bump, backend="fusejit")
    for name in [first, *ARGUMENTS]:
        ours, theirs = (ARGUMENTS[name](torch.arange(8.0)) for _ in range(2))
        torch.testing.assert_close((compiled(*ours), ours), (bump(*theirs), theirs), msg=name)


def test_strict_refuses_a_new_overlap():
    compiled = torch.compile(bump, backend="fusejit", options={"strict": True})
    x = torch.arange(8.0)
    for name in "apart", "halves":
        compiled(*ARGUMENTS[name](x))
    with pytest.raises(fj.Error, match="overlap"):
        compiled(*ARGUMENTS["shifted"](x))
