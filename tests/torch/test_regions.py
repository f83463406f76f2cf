"""Cutting graphs around what runs in PyTorch, and the options."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from graph_checks import (
    check,
    check_gradients,
    check_once,
    compiled,
    fallback_ops,
    line_of,
    region_counts,
)
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx

import fusejit as fj
from fusejit.torch import report, reset_report
from fusejit.torch._lower import lower
from fusejit.torch._ops.registry import RULES, Rule, Unsupported, aten
from fusejit.torch._options import options_from
from fusejit.torch._phases import phases_of
from fusejit.torch._placement import Place, Placement

events = []


@torch.library.custom_op("test_regions::noted", mutates_args=())
def noted(x: torch.Tensor, label: int) -> torch.Tensor:
    events.append((label, x.stride()))
    return x * 2


noted.register_fake(lambda x, label: x * 2)
noted.register_autograd(lambda ctx, g: (noted(g, -1), None))


@torch.library.custom_op("test_regions::double_", mutates_args=["x"])
def double_(x: torch.Tensor) -> None:
    x.mul_(2)


@pytest.fixture
def picky_cosine(monkeypatch):
    def refuse(x):
        raise Unsupported("not today")

    monkeypatch.setitem(RULES, aten.cos.default, Rule(refuse))


def test_independent_fallbacks_share_a_cut():
    def fn(x):
        return sum(torch.fft.fft(x * k).abs().sin() for k in (1, 2, 3)) + x.exp()

    check_once(fn, torch.randn(8), strict=False)
    assert region_counts() == [2]
    assert fallback_ops() == ["aten._fft_r2c.default", "aten.abs.default"]
    before, after = report().graphs[0].regions
    assert "exp" in after.dump("traced")
    assert "exp" not in before.dump("traced")


def test_custom_ops_keep_their_order_and_get_eagers_strides():
    def fn(x):
        late = noted(noted(x.sin(), 0).t().cos(), 1)
        return late.sum() + noted(x[:, ::2], 2).sum()

    x = torch.randn(3, 4)
    own = compiled(fn, strict=False)
    events.clear()
    check(fn, own, x)
    assert events[:3] == events[3:] == [(0, (4, 1)), (1, (1, 4)), (2, (4, 2))]
    check_gradients(fn, own, x.requires_grad_())


def test_a_custom_op_that_mutates():
    def fn(x):
        y = x + 1
        double_(y[1])
        double_(x)
        return y * x

    check_once(fn, torch.randn(3, 4), strict=False)


def test_refusals_cut_a_region_once(picky_cosine):
    def fn(x, total):
        a, b = (x * 2).t().cos(), (x + 1).cos()
        total += (a @ b).sum()
        return (a @ b)[1:], a.t()

    own = compiled(fn, strict=False, dynamic=True)
    for rows in (3, 7):
        check(fn, own, torch.randn(rows, 4), torch.zeros(()))
    assert region_counts() == [2]
    assert report().compilations == 2
    (fallback,) = report().fallbacks
    assert (fallback.reason, fallback.count) == ("not today", 4)


def test_a_rule_that_gives_the_wrong_shape_is_not_believed(monkeypatch):
    monkeypatch.setitem(RULES, aten.cos.default, Rule(lambda x: fj.cos(x)[:1]))
    check_once(lambda x: x.cos() + x, torch.randn(3), strict=False)
    assert "shape" in report().fallbacks[0].reason


def test_strict_names_the_op_the_reason_and_the_line(picky_cosine):
    def without_rule(x):
        x.add_(1)
        return torch.fft.fft(x)

    def refused(x):
        x.add_(1)
        return x.cos()

    for fn, op, reason in ((without_rule, "fft", "no rule"), (refused, "cos", "not today")):
        x, own = torch.zeros(3), compiled(fn)
        line = re.escape(line_of(fn, "return"))
        for _ in range(2):
            with pytest.raises(fj.Error, match=f"{op}.*{reason}.*{line}"):
                own(x)
        assert not x.any()


def test_sizes_that_depend_on_data():
    def fn(x):
        kept = (x * 2)[x > 0]
        return kept.sin() + kept.shape[0], torch.ones(kept.shape[0] + 1).cumsum(0)

    own = compiled(fn, strict=False)
    for positives in (3, 5, 0, 1):
        check(fn, own, positives - torch.arange(6.0))
    assert region_counts() == [2]


def test_numbers_read_from_tensors_and_their_checks():
    def fn(x, count):
        n = (count + 1).item()
        torch._check(n >= 0)
        torch._check(n <= 6)
        return x[:n] * x.max().item() + n

    own = compiled(fn)
    for count in (2, 4):
        check(fn, own, torch.randn(6), torch.tensor(count))
    with pytest.raises(RuntimeError, match="Runtime assertion failed"):
        own(torch.randn(6), torch.tensor(9))


def test_the_bodies_of_control_flow_are_compiled():
    @torch.compiler.nested_compile_region
    def block(x):
        return (x * 2).tanh()

    def branch(x):
        return torch.cond(x.sum() > 0, torch.sin, torch.cos, (x * 2,)) + 1

    own = compiled(branch, dynamic=True)
    for sign, rows in ((1, 3), (-1, 5)):
        check_gradients(branch, own, (sign * torch.rand(rows, 2)).requires_grad_())
    assert sum(graph.kind == "body" for graph in report().graphs) == 4

    def repeated(x):
        return block(block(x))

    check_gradients(repeated, compiled(repeated), torch.randn(2, 2, requires_grad=True))
    assert {graph.kind for graph in report().graphs if graph.regions} == {"body"}

    def loop(x):
        return torch.while_loop(lambda x: x.sum() < 100, lambda x: (x * 2,), (x + 1,))[0]

    assert compiled(loop)(torch.zeros(2)).tolist() == [64, 64]


def test_other_higher_order_ops_fall_back():
    check_once(
        lambda x: torch._higher_order_ops.map(torch.sin, x * 2) + 1, torch.randn(3, 2), strict=False
    )
    assert fallback_ops() == ["map_impl"]


def test_threads_share_a_graph():
    def fn(x):
        return torch.fft.fft(x * 2).real + 1

    own, inputs = compiled(fn, strict=False), torch.randn(60, 8)
    own(inputs[0])
    with ThreadPoolExecutor(3) as pool:
        assert torch.equal(
            torch.stack(list(pool.map(own, inputs))), torch.stack([*map(fn, inputs)])
        )


def test_other_devices_and_sparse_tensors():
    own = compiled(lambda x, y: (x + 1, y + 1), strict=False)
    there, here = own(torch.empty(3, device="meta"), torch.ones(3))
    assert there.is_meta
    assert here.tolist() == [2, 2, 2]
    assert "meta" in report().fallbacks[0].reason

    def fn(x, sparse):
        return torch.sparse.mm(sparse, x.sin()).cos()

    arguments = torch.randn(3, 3), torch.eye(3).to_sparse()
    own = compiled(fn, strict=False, fullgraph=False)
    torch.testing.assert_close(own(*arguments), fn(*arguments))


def test_counters_on_the_cpu_beside_a_gpus_tensors():
    def fn(steps, weights):
        for step, weight in zip(steps, weights, strict=True):
            count = step + 1
            weight.copy_(weight / (1 - 0.9**count))
            step.copy_(count)

    with FakeTensorMode():
        steps = [torch.zeros(()) for _ in range(3)]
        graph = make_fx(fn)(steps, [torch.empty(4, device="cuda:0") for _ in steps]).graph
    placement = Placement([node for node in graph.nodes if node.op == "call_function"], {}, {})
    assert not placement.fallbacks
    assert [str(place) for place, _ in phases_of(placement, [])] == ["cpu", "cuda:0"]
    assert Place.HOST not in placement.places.values()


def test_constants_and_results_that_need_no_region():
    def fn(x):
        return x * torch.tensor([1.0, 2.0, 3.0]), torch.tensor([4, 5]), x, None, x.shape[0]

    own = compiled(fn)
    own(torch.randn(3))[1].zero_()
    check(fn, own, torch.randn(3))
    check_once(lambda x: x.t()[1], torch.randn(3, 2))
    assert region_counts() == [0]


def test_an_index_out_of_range_is_an_error_with_the_users_line():
    def fn(table, ids):
        return torch.nn.functional.embedding(ids, table) * 2

    own, table = compiled(fn), torch.randn(4, 2)
    with pytest.raises(fj.Error, match=f"out of range.*{re.escape(line_of(fn, 'return'))}"):
        own(table, torch.tensor([1, 4]))
    check(fn, own, table, torch.tensor([1, 3]))


def test_only_regions_that_draw_advance_the_generator(picky_cosine):
    x = torch.randn(1, 2, 4, 8)
    state = torch.get_rng_state()
    attend = compiled(lambda x: torch.nn.functional.scaled_dot_product_attention(x, x, x))
    attend(x), attend(x)
    assert torch.equal(torch.get_rng_state(), state)

    draw = compiled(lambda x: torch.rand_like(x).cos() - torch.rand_like(x), strict=False)
    first, second = draw(x), draw(x)
    torch.set_rng_state(state)
    assert torch.equal(draw(x), first)
    assert not torch.equal(first, second)


def test_fast_math_and_fuse():
    def fn(x):
        return (x * 0).sin() + x.exp().tanh()

    x = torch.tensor([float("inf")])
    assert lower(fn, x)(x).isnan()
    assert lower(fn, x, fast_math=True)(x) == 1
    reset_report()
    lower(fn, x)(x), lower(fn, x, fuse=False)(x)
    assert [graph.launches for graph in report().graphs] == [1, 5]


def test_modes_are_accepted_and_unknown_options_are_not():
    x = torch.ones(2)
    assert torch.compile(lambda x: x + 1, backend="fusejit", mode="max-autotune")(x).sum() == 4
    with pytest.raises(RuntimeError, match="no option 'stict'; choose from strict"):
        compiled(lambda x: x + 2, stict=True)(x)
    with pytest.raises(fj.Error, match="True or False"):
        options_from({"strict": "no"})
    with pytest.raises(fj.Error, match="no mode 'fastest'"):
        options_from({}, "fastest")


def test_tf32_follows_pytorchs_switch():
    own, x = compiled(lambda x: x @ x), torch.eye(4)
    own(x)
    assert not options_from({}).tf32
    torch.set_float32_matmul_precision("high")
    try:
        own(x)
        assert options_from({}).tf32
    finally:
        torch.set_float32_matmul_precision("highest")
    assert len(report().graphs) == 2
