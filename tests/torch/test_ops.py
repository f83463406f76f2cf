"""The rules for ATen's ops, where PyTorch's numerics, types and sizes are easy to get wrong."""

import itertools
import math

import pytest
import torch
import torch.nn.functional as nn

import fusejit as fj
from fusejit.torch import report, reset_report
from fusejit.torch._lower import lower

SPECIAL = torch.tensor([math.nan, -math.inf, -7.5, -3, -1, -0.0, 0, 0.5, 2, 3, 1e30, math.inf])


def compare(formulas, *tensors, **tolerances):
    """All in one graph, with no fallback."""
    results = lower(formulas, *tensors, strict=True)(*tensors)
    torch.testing.assert_close(results, formulas(*tensors), equal_nan=True, **tolerances)


def compare_exactly(formulas, *tensors):
    compare(formulas, *tensors, rtol=0, atol=0)


def test_special_values_of_one_operand():
    names = "sign sgn relu sigmoid tanh exp2 log1p rsqrt reciprocal round frac signbit nan_to_num"

    def formulas(x):
        return (
            {name: getattr(torch, name)(x) for name in names.split()},
            {exponent: x**exponent for exponent in (0, 1, 2, 3, 0.5, -0.5, -1, -2, 1.5)},
            [nn.elu(x), nn.hardtanh(x), nn.hardsigmoid(x), nn.leaky_relu(x), nn.threshold(x, 1, 5)],
            [x.clamp(-1, 1), x.clamp(min=math.nan), x.clamp(2, 1), x.bool(), 2**x],
        )

    compare(formulas, SPECIAL)


def test_special_values_of_two_operands():
    names = "maximum minimum fmax fmin atan2 hypot floor_divide fmod remainder pow lt logical_xor"

    def formulas(a, b):
        quotients = [torch.div(a, b, rounding_mode=mode) for mode in (None, "trunc", "floor")]
        return {name: getattr(torch, name)(a, b) for name in names.split()}, quotients

    finite = SPECIAL[SPECIAL != 1e30]
    compare(formulas, finite[:, None], finite)


@pytest.mark.parametrize("dtype", [torch.int8, torch.int64])
def test_integers_divide_as_in_pytorch(dtype):
    def formulas(a, b):
        quotients = [torch.div(a, b, rounding_mode=mode) for mode in (None, "trunc", "floor")]
        return quotients, a % b, a.fmod(b), a.fmod(-3), 7 % b, a**b, a << b.abs(), a >> 2, a.sign()

    values = torch.tensor([-127, -7, -2, -1, 1, 2, 6, 127], dtype=dtype)
    compare_exactly(formulas, torch.cat([values, values[:1] * 0])[:, None], values)


def test_an_integer_divided_by_zero_is_zero():
    tensors = torch.tensor([5, -5]), torch.tensor([0, 0])
    divide = lower(lambda a, b: torch.stack([a // b, a % b]), *tensors, strict=True)
    assert divide(*tensors).tolist() == [[0, 0], [0, 0]]


def test_floats_wrap_into_narrow_integers():
    dtypes = torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64, torch.bool
    x = torch.tensor([-300.7, -1.0, -0.5, 2.9, 200.0, 300.0, 70000.0])
    compare_exactly(lambda x: [x.to(dtype) for dtype in dtypes], x)


def test_promotion():
    dtypes = torch.bool, torch.uint8, torch.int32, torch.bfloat16, torch.float32, torch.float64

    def formulas(*vectors):
        pairs = list(itertools.permutations(vectors, 2))
        return (
            [a + b for a, b in pairs],
            [a * b[2] for a, b in pairs],
            [(a + True, a * 3, a * 0.5, a / 2, a < 1.5, torch.where(a > 1, a, 2)) for a in vectors],
            [
                (a.sum(), a.cumsum(0), a.amax(), a.any(), torch.cat([a, vectors[1]]))
                for a in vectors
            ],
        )

    compare_exactly(formulas, *[torch.tensor([0, 1, 2, 200]).to(dtype) for dtype in dtypes])


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_half_types_round_after_each_op_and_not_their_numbers(dtype):
    def formulas(a, b, scale):
        return (a * b + a) * b - b, a * 0.1, a * 1e-9 * 1e9, a / 0.3, a * scale, a > 0.1, a.abs()

    compare_exactly(formulas, *torch.randn(2, 64).to(dtype), torch.tensor(0.7))


def test_tensors_with_no_axes_and_with_no_elements():
    def formulas(one, none, index):
        return (
            [one.sum(0), one.amax(-1), one.max(0), one.cumsum(0), one.cumprod(0), one.sort()],
            [one.flip(0), one.roll(1), one.t(), one.transpose(0, -1), one.unfold(0, 1, 1)],
            [one.gather(0, index), one.scatter(0, index, 2), one.index_add(0, index, one)],
            [none.sum(0), none.mean(0), none.prod(), none.all(), none.norm(), none.any(0)],
            [torch.cat([none[:, 0], one.expand(2, 3), none]), nn.pad(none, (0, 0, 1, 1), value=2)],
        )

    compare(formulas, torch.tensor(1.5), torch.ones(0, 3), torch.tensor(0))


def test_ties_and_nan_in_orders():
    def formulas(x, bounds):
        return (
            [x.sort(stable=True, dim=dim, descending=d) for dim in (0, 1) for d in (False, True)],
            [x.topk(k, largest=largest).values for k in (1, 3) for largest in (False, True)],
            [x.max(1), x.min(0), x.argmax(), x.argmin(1), x.cummax(1), x.cummin(1)],
            [torch.bucketize(x, bounds), torch.searchsorted(bounds, x, right=True)],
        )

    compare_exactly(formulas, SPECIAL[torch.randint(len(SPECIAL), (6, 9))], SPECIAL[1:])


def written(x, key, value):
    x = x.clone()
    x[key] = value
    return x


def reshaping(x, rows, index):
    return [
        x.t().reshape(-1, 2), x[1:, :-1], x[:, 1::2], x[-1], x[:2], x.flip(0), x.repeat(2, 1),
        x.roll((1, -2), (0, 1)), *x.split([1, x.shape[0] - 1]), torch.cat([x, x[:1]]), x.tril(1),
        torch.stack([x, -x], 1), x[:, :3].diagonal(-1), x.unfold(1, 3, 2), x.unfold(1, 2, 2),
    ]  # fmt: skip


def placing(x, rows, index):
    return [
        nn.pad(x, (1, -1, -1, 2), value=3), nn.pad(x, (2, 1), "reflect"),
        nn.pad(x[None], (1, 2, 0, 1), "replicate"), written(x, slice(1, None, 2), x[0]),
        written(x, (..., -2), 1), x * torch.arange(x.shape[1]) + torch.full_like(x, x.shape[0]),
    ]  # fmt: skip


def reducing(x, rows, index):
    return [
        x.sum(0), x.mean(), x.amax(1, True), x.min(0).values, x.var(1), x.std(0, correction=0),
        x.norm(), x.norm(1, 0), x.logsumexp(1), x.cumsum(1), x.topk(1).values,
    ]  # fmt: skip


def indexing(x, rows, index):
    updates = x[: len(index), : index.shape[1]]
    return [
        x[rows - 1], x[:, rows], x[index, index - 2], x.index_select(1, rows), x.gather(0, index),
        x.index_add(0, rows, x[rows], alpha=2), x.index_fill(1, rows, 2), written(x, x > 0, 0),
        x.index_put((index, index - 1), updates, accumulate=True), x.scatter(1, index, 1.5),
        x.scatter_add(0, index, updates), x.masked_fill(x < 0, -1), x.masked_scatter(x > 0, -x),
        x.scatter_reduce(1, index, updates, "mean", include_self=False),
    ]  # fmt: skip


@pytest.mark.parametrize("formulas", [reshaping, placing, reducing, indexing])
def test_one_compilation_serves_other_sizes_with_gradients(formulas):
    def with_gradient(x, *indices):
        x = x.detach().requires_grad_()
        with torch.enable_grad():
            results = formulas(x * 2, *indices)
            total = sum(y.sin().sum() for y in results)
        return [y.detach().neg() for y in results], torch.autograd.grad(total, x)

    def tensors(n):
        x = torch.randn(n + 5, 2 * n + 4, dtype=torch.float64)
        return x, torch.randint(4, (n + 2,)), torch.randint(4, (3, 2))

    reset_report()
    compiled = lower(with_gradient, *tensors(2), strict=True, dynamic=True)
    for arguments in map(tensors, (2, 3, 7)):
        torch.testing.assert_close(compiled(*arguments), with_gradient(*arguments))
    (graph,) = report().graphs
    assert [region.report().compilations for region in graph.regions] == [1]


@pytest.mark.parametrize(
    "formula, bad",
    [
        (lambda x, i: x.gather(1, i[None]), -1),
        (lambda x, i: x.index_select(0, i), -1),
        (lambda x, i: x.scatter(1, i[None], 1), -1),
        (lambda x, i: x[i * 0, i], 3),
        (lambda x, i: x.index_put((i * 0, i), x[0, 0]), 3),
    ],
)
def test_an_index_that_eager_refuses_is_an_error(formula, bad):
    tensors = torch.ones(3, 3), torch.tensor([0, bad])
    with pytest.raises((IndexError, RuntimeError)):
        formula(*tensors)
    with pytest.raises((IndexError, fj.Error), match="out of range"):
        lower(formula, *tensors, strict=True)(*tensors).tolist()
