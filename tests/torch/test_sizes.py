"""Once Dynamo has generalised a size, no new value of it compiles anything."""

import pytest
import torch
from graph_checks import check, check_gradients, compiled

from fusejit.torch import report


def test_a_new_batch_or_length_compiles_nothing():
    model = torch.nn.Sequential(
        torch.nn.Linear(8, 16), torch.nn.GELU(), torch.nn.LayerNorm(16), torch.nn.Linear(16, 4)
    )
    own = compiled(model)
    for shape in ((2, 3), (4, 5), (3, 9), (7, 2), (6, 6)):
        check_gradients(model, own, torch.randn(*shape, 8, requires_grad=True))
    assert [graph.calls for graph in report().graphs] == [1, 1, 4, 4]
    assert report().compilations == 4


CASES = {
    "merged": lambda x: x.sin().reshape(-1).cumsum(0),
    "derived": lambda x: torch.cat([x[1:], x[: x.shape[0] // 2]]) / x.numel(),
    "sizes_out": lambda x: (x.sum(), x.shape[0] * 2, (x * 2).repeat(2, 1).shape[0] % 3),
    "roots": lambda x: x * x.shape[1] ** -0.5 + torch.ones(int(x.shape[0] * 1.5)).sum(),
    "extremes": lambda x: x.new_ones(max(x.shape[0], 6), min(x.shape[1], 6)) * x.mean(),
    "condition": lambda x: x + torch.full((), x.shape[0] > 5),
    "views_out": lambda x: ((x + 1)[1:, ::2], x.t()[-1], (x * 2).flatten()),
}


@pytest.mark.parametrize("name", CASES)
def test_expressions_stay_symbolic(name):
    own = compiled(CASES[name], dynamic=True)
    for shape in ((4, 5), (9, 7), (8, 12)):
        check(CASES[name], own, torch.randn(shape))
    assert report().compilations == sum(len(graph.regions) for graph in report().graphs)
    assert all(len(graph.regions) == 1 for graph in report().graphs)


def test_zero_and_one_are_cases_of_their_own():
    def fn(x, y):
        return (x + y).sum(0), x * 2

    own = compiled(fn, dynamic=True)
    for rows in (5, 1, 0, 3):
        check(fn, own, torch.randn(rows, 4), torch.randn(1, 4))
    assert report().compilations == 3


def test_marked_axes_are_symbolic_from_the_first_call():
    def fn(x):
        return x.softmax(0)

    own, x = compiled(fn), torch.randn(5, 3)
    torch._dynamo.mark_dynamic(x, 0)
    own(x)
    check(fn, own, torch.randn(70, 3))
    assert report().compilations == 1


def test_integers_and_floats_are_run_time_values():
    def fn(x, count, scale):
        return x * scale + count, torch.arange(count * count)

    own = compiled(fn, dynamic=True)
    for count, scale in ((3, 0.5), (7, 1e-3), (20, -2.5)):
        check(fn, own, torch.randn(4), count, scale)
    assert report().compilations == 1
    check(fn, own, torch.randn(4), -5, 0.25)


def test_symbolic_strides_and_offsets():
    def fn(x):
        x.mul_(2)
        return x + 1, x[1]

    own = compiled(fn, dynamic=True)
    for rows, columns in ((5, 8), (6, 13)):
        check(fn, own, torch.randn(rows, columns)[2:, 3:])
    assert report().compilations == 1
