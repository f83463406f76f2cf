"""Calling a region on PyTorch's tensors: layouts, results, writes in place, sizes and errors."""

import copy
import io
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.symbolic_shapes import ShapeEnv

import fusejit as fj
from fusejit.torch._exchange import Exchange

CPU = torch.device("cpu")


def assert_same(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)


def region_of(formula, *examples, **options):
    """`formula` serves both libraries, so PyTorch's results can be the examples."""
    return Exchange(formula, examples, formula(*examples), CPU, **options)


def ramp(*shape):
    return torch.arange(torch.Size(shape).numel(), dtype=torch.float32).reshape(shape)


def unaligned():
    x = torch.frombuffer(bytearray(25), dtype=torch.float32, offset=1).reshape(2, 3)
    return x.copy_(ramp(2, 3))


LAYOUTS = {
    "dense": lambda: ramp(2, 3),
    "parameter": lambda: torch.nn.Parameter(ramp(2, 3)),
    "transposed": lambda: ramp(3, 2).T,
    "channels last": lambda: ramp(2, 3, 4, 5).contiguous(memory_format=torch.channels_last),
    "permuted": lambda: ramp(2, 3, 4).permute(1, 2, 0),
    "gaps": lambda: ramp(4, 7)[1:, 1::2],
    "transposed with gaps": lambda: ramp(4, 7)[1:, 1::2].T,
    "no axes": lambda: ramp(3)[2],
    "empty": lambda: ramp(2, 0, 3),
    "negated": lambda: torch._neg_view(ramp(2, 3)),
    "unaligned": unaligned,
}
READ_ONLY = {
    "broadcast": lambda: ramp(3).expand(2, 3),
    "overlapping": lambda: ramp(6).unfold(0, 3, 1),
}


@pytest.mark.parametrize("hidden", [(), (0,)])
@pytest.mark.parametrize("layout", [*LAYOUTS, *READ_ONLY])
def test_results_have_eagers_values_and_strides(layout, hidden):
    x = {**LAYOUTS, **READ_ONLY}[layout]()
    (result,) = region_of(lambda x: [x + 1], x, hidden=hidden)([x])
    expected = x.detach() + 1
    assert_same(result, expected)
    assert (result.stride(), result._base, result.requires_grad) == (expected.stride(), None, False)


def test_the_layout_may_differ_from_the_example():
    region = region_of(lambda x: [x + 1], ramp(3, 2).T)
    sparse, zeros = ramp(2, 3).to_sparse(), torch._efficientzerotensor((2, 3))
    for x in ramp(2, 3), ramp(3).expand(2, 3), sparse:
        assert_same(region([x])[0], x.to_dense() + 1)
    assert_same(region([zeros])[0], torch.ones(2, 3))


@pytest.mark.parametrize("hidden", [(), range(13)])
def test_each_dtype(hidden):
    names = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float double"
    xs = [ramp(3).to(getattr(torch, name)) for name in names.split()]
    region = Exchange(lambda *xs: [fj.flip(x) for x in xs], xs, xs, CPU, hidden=hidden)
    for result, x in zip(region(xs.copy()), xs, strict=True):
        assert (result.dtype, result.tolist()) == (x.dtype, x.tolist()[::-1])


@pytest.mark.parametrize("size", [4, 20_000])
def test_a_result_is_an_ordinary_tensor(size):
    x = ramp(size)
    region = region_of(lambda x: [x + x], x)
    (y,) = region([x])
    file = io.BytesIO()
    torch.save(y, file)
    file.seek(0)
    for twin in torch.load(file), pickle.loads(pickle.dumps(y)), copy.deepcopy(y):
        assert_same(twin, x * 2)
    assert y.untyped_storage().nbytes() == x.nbytes
    assert_same(y.add_(1).resize_(size * 2)[:size], x * 2 + 1)
    assert_same(region([x])[0].share_memory_(), x * 2)
    assert not region([x])[0].is_shared()
    with torch.inference_mode():
        assert region([x])[0].is_inference()
    assert region([x])[0].requires_grad_().sum().grad_fn is not None


def test_results_never_share_memory():
    x = ramp(3)
    results = region_of(lambda x: [x, *[x + 1] * 2], x)([x])
    assert len({each.data_ptr() for each in [x, *results]}) == 4


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_write_lands_in_the_input_and_nowhere_else(layout):
    x, expected = LAYOUTS[layout](), LAYOUTS[layout]()
    old = x.detach().clone()
    new, doubled = region_of(lambda x: [x + 1, x * 2], x, writes={0: 0})([x])
    expected.detach().add_(1)
    assert new is x
    assert_same(doubled, old * 2)
    assert x.untyped_storage().tolist() == expected.untyped_storage().tolist()


def test_a_write_needs_no_copy(gpu):
    def step(weight, moment, gradient):
        moment = moment * 0.5 + gradient
        return [weight - moment, moment]

    state = [LAYOUTS["channels last"]() + i for i in range(3)]
    expected = step(*state)
    region = region_of(step, *state, writes={0: 0, 1: 1})
    with fj.Profiler() as profiler:
        region(state.copy())
    assert_same(state[:2], expected)
    assert "copy" not in str(profiler) and region.report().launches == 1


def test_all_reads_see_the_old_values():
    square, other = ramp(40, 40), -ramp(40, 40)
    expected = [other + square.T, square.clone()]
    region_of(lambda a, b: [b + a.T, a], square, other, writes={0: 0, 1: 1})([square, other])
    assert_same([square, other], expected)


@pytest.mark.parametrize(
    "read", [slice(100, 200), slice(99, 199), slice(101, 201), slice(0, 200, 2)]
)
def test_a_written_input_may_overlap_another(read):
    memory = ramp(300)
    a, b = memory[100:200], memory[read]
    expected = [a + b, b * 2]
    results = region_of(lambda a, b: [a + b, b * 2], a, b, writes={0: 0})([a, b])
    assert_same(results, expected)


def test_writes_that_collide_are_refused():
    x = ramp(6)
    region = region_of(lambda a, b: [a + 1, b + 2], x[:4], x[2:], writes={0: 0, 1: 1})
    with pytest.raises(fj.Error, match="overlap"):
        region([x[:4], x[2:]])
    with pytest.raises(fj.Error, match="share memory"):
        region([x[:1].expand(4), ramp(4)])
    assert_same(x, ramp(6))


def test_sizes_are_symbolic_from_the_first_call():
    fake = FakeTensorMode(shape_env=ShapeEnv()).from_tensor(ramp(3, 5).T, static_shapes=False)

    def body(x, rows, shift, scale):
        return [(fj.reshape(x, (rows * x.shape[1],)) + shift) * scale]

    region = Exchange(body, [fake, fake.shape[0], 7, 0.5], [ramp(15)], CPU)
    for rows, shift in (5, 7), (2, 0), (9, 2**40):
        x = ramp(rows + 1, rows).T
        assert_same(region([x, rows, shift, 0.5])[0], (x.flatten() + shift) * 0.5)
    assert region.report().compilations == 1
    assert_same(region([x, rows, -3, 2.0])[0], (x.flatten() - 3) * 2)


def test_arguments_are_freed_by_the_call():
    arguments = [ramp(3)]
    region = region_of(lambda x: [x + 1], ramp(3))
    storage = weakref.ref(arguments[0].untyped_storage())
    region(arguments)
    assert (arguments, storage()) == ([], None)


def test_an_error_loses_nothing():
    def broken(x):
        raise KeyError("mine")

    arguments = [ramp(3)]
    with pytest.raises(KeyError, match="mine"):
        Exchange(broken, arguments, arguments, CPU, writes={0: 0})(arguments)
    assert_same(arguments, [ramp(3)])
    region = region_of(lambda x: [x + 1], ramp(3))
    with pytest.raises(TypeError, match="takes 1 arguments, got 0"):
        region([])
    with pytest.raises(fj.Error, match="2 axes in place of 1"):
        region([ramp(2, 2)])
    with pytest.raises(fj.Error, match="cannot read the memory of a str"):
        region(["text"])


def test_an_index_out_of_range_is_raised_by_the_call():
    x, indices = ramp(4), torch.tensor([1, 3])
    region = Exchange(lambda x, i: [x + 1, fj.take(x, i)], [x, indices], [x, x[:2]], CPU)
    with pytest.raises(fj.Error, match="index 4 is out of range"):
        region([x, indices + 1])
    assert_same(region([x, indices])[1], x[indices])


def test_many_threads_may_call():
    x = ramp(20_000)
    region = region_of(lambda x, k: [x * k], x, 1.0)
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda k: region([x, float(k)])[0], range(6)))
    assert_same(results, [x * k for k in range(6)])
