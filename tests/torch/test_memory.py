"""Mutation, aliases, strides and offsets are as in eager mode."""

import pytest
import torch
from graph_checks import check, check_gradients, check_once, compiled, region_counts

from fusejit.torch import report, reset_report
from fusejit.torch._lower import lower


def swap(x, y):
    old = x.clone()
    x.copy_(y)
    y.copy_(old)


def write_views(x, y):
    x[1].add_(y[0])
    y.t()[::2] *= 3
    return x.sum() + y


def write_a_temporary(x, y):
    z = x * 2
    row = z[1]
    z.diagonal().zero_()
    return z, row


def same_value_twice(x, y):
    z = x + y
    return z, z, x + y, x.clone()


FUNCTIONS = {
    **{fn.__name__: fn for fn in (swap, write_views, write_a_temporary, same_value_twice)},
    "return_the_written": lambda x, y: (x.add_(y), x[1:], x * 2),
    "views_of_results": lambda x, y: ((x + y)[1:, 1::2], (x * y).t(), x.sum(0).expand(2, 4)),
    "parts_of_a_result": lambda x, y: (x + y).split([1, 3], 1),
    "axes_of_one": lambda x, y: (
        (x + y)[None].transpose(0, 1),
        (x * 2).t()[:, :1],
        x.sum(0)[:, None],
    ),
    "gaps": lambda x, y: torch.empty_strided((3, 4), (10, 2)).copy_(x),
    "strided": lambda x, y: (x * 2).as_strided((2, 3), (2, 1), 1) + y.as_strided((3,), (2,)),
    "strided_view": lambda x, y: (x * 2)[1].as_strided((3,), (4,), 1) + 1,
    "strided_scatter": lambda x, y: torch.as_strided_scatter(x * 2, y[0, :3], (3,), (3,), 2),
    "empty": lambda x, y: (x.new_ones(0, 2) + 1, x[:, :0] @ y[:0], torch.cat([x[:0], y])),
}
LAYOUTS = {
    "dense": lambda: torch.randn(3, 4),
    "transposed": lambda: torch.randn(4, 3).t(),
    "sliced": lambda: torch.randn(5, 9)[1:4, 1::2],
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", FUNCTIONS)
def test_as_in_eager_mode(name, layout):
    arguments = LAYOUTS[layout](), LAYOUTS[layout]()
    check(FUNCTIONS[name], lower(FUNCTIONS[name], *arguments, strict=True), *arguments)


def test_inputs_that_alias_each_other():
    def fn(x, y):
        x.add_(1)
        return x.sum() * y

    def on_parts_of(fn):
        return lambda base: fn(base[:3], base[1:])

    check(on_parts_of(fn), on_parts_of(compiled(fn)), torch.randn(4, 4))


def test_channels_last_in_and_out():
    model = torch.nn.Sequential(torch.nn.Conv2d(3, 4, 3), torch.nn.ReLU())
    x = torch.randn(2, 3, 5, 5).to(memory_format=torch.channels_last)
    with torch.no_grad():
        check_once(model, x)
    check_once(lambda x: (x.contiguous(), x.mean((2, 3), True), x[:, :1] * 2), x)


def test_a_write_is_in_place_and_one_launch():
    x = torch.zeros(64)
    address = x.data_ptr()
    compiled(lambda x: x.add_(1).mul_(2))(x)
    assert (x.data_ptr(), x[0], report().graphs[0].launches) == (address, 2, 1)


def test_autograd_sees_a_compiled_write():
    weight, x = torch.ones(3, requires_grad=True), torch.ones(3)
    loss = (weight * x).sum()
    compiled(lambda x: x.add_(1))(x)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_gradients_through_writes_and_views():
    def fn(x):
        return inner(x * 1)

    def inner(y):
        y[0].mul_(y[1].clone())
        return y.exp().t()[1:]

    own = compiled(inner)
    check_gradients(fn, lambda x: own(x * 1), torch.randn(3, 4, requires_grad=True))


def test_a_saved_view_of_a_weight_is_not_copied():
    reset_report()
    layer = torch.nn.Linear(8, 8, bias=False)
    check_gradients(layer, compiled(layer), torch.randn(2, 3, 8, requires_grad=True))
    assert [graph.launches for graph in report().graphs] == [1, 2]
    assert region_counts() == [1, 1]
