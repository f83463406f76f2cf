"""Each layer against eager mode: first with static sizes, and then with symbolic ones."""

from functools import partial

import pytest
import torch
from layer_checks import (
    RUNS_ALL,
    assert_matches,
    assert_matches_at_any_size,
    normal,
    sample,
    strictly,
)
from torch.nn import functional

import fusejit as fj
from fusejit.torch._ops.registry import RULES


def shapes(*specs):
    """In a spec, n is the batch size and l the length."""

    def draw(batch, length):
        sizes = {"n": batch, "l": length}
        return [normal(*[sizes.get(each) or int(each) for each in s.split()]) for s in specs]

    return draw


def labelled(spec, *more):
    """Logits of 6 classes, and their labels."""

    def draw(batch, length):
        x, *rest = shapes(spec, *more)(batch, length)
        return x, torch.randint(6, x.shape[:1] + x.shape[2:] if x.ndim > 1 else ()), *rest

    return draw


def with_ties(spec):
    def draw(batch, length):
        x = shapes(spec)(batch, length)[0].detach().round()
        x[x == -2], x[x == 2], x[0] = -torch.inf, torch.nan, -torch.inf
        return [x.requires_grad_()]

    return draw


def tokens(batch, length):
    return torch.randint(7, (batch, length)), normal(7, 5)


def bags(batch, length):
    """The second bag is empty."""
    offsets = torch.tensor([0, 3, *range(3, 3 + batch), length])
    return torch.randint(7, (length,)), normal(7, 5), offsets, normal(length)


def bag(ids, table, offsets, weights, mode, **options):
    weights = weights if mode == "sum" else None
    return functional.embedding_bag(
        ids, table, offsets, mode=mode, per_sample_weights=weights, **options
    )


def batch_norm(x, weight, bias, training):
    mean, variance = torch.linspace(-1, 1, 4), torch.linspace(1, 2, 4)
    return functional.batch_norm(x, mean, variance, weight, bias, training, 0.3), mean, variance


def entropy(x, labels, weight=None, **options):
    weight = None if weight is None else weight.detach().abs()
    return functional.cross_entropy(x, labels, weight, **options)


def case(name, draw, *args, **options):
    fn = getattr(functional, name, None) or getattr(torch, name)
    return lambda *tensors: fn(*tensors, *args, **options), draw


IMAGE, VOLUME = "n 4 l 9", "n 4 5 l 6"
INDICES = {"return_indices": True}
CASES = {
    "linear": case("linear", shapes("n l 5", "7 5", "7")),
    "addmm": case("addmm", shapes("n 1", "n l", "l 4"), beta=0.5, alpha=-2),
    "addmm without its base": (
        lambda c, a, b: torch.addmm(c.detach() * torch.nan, a, b, beta=0),
        shapes("4", "n l", "l 4"),
    ),
    "baddbmm": case("baddbmm", shapes("l 4", "n l 6", "n 6 4"), alpha=0.3),
    "addbmm": case("addbmm", shapes("l 4", "n l 6", "n 6 4"), beta=2),
    "vectors": (lambda a, x, y: torch.addmv(y, a, x) @ (a @ x), shapes("n l", "l", "n")),
    "softmax": case("softmax", shapes("n l 4"), 1),
    "log_softmax": case("log_softmax", shapes("n l"), -1),
    "softmax of a number": (lambda x: x.sum().softmax(0) + x.sum().log_softmax(-1), shapes("n")),
    "cross entropy": (entropy, labelled("n 6")),
    "weights, ignored, smoothed": (
        partial(entropy, ignore_index=2, label_smoothing=0.1),
        labelled("n 6 l", "6"),
    ),
    "loss of each pixel": (partial(entropy, reduction="none"), labelled("n 6 l 4", "6")),
    "loss of each row": (partial(entropy, reduction="none", ignore_index=1), labelled("n 6")),
    "summed loss": (partial(entropy, reduction="sum", ignore_index=0), labelled("n 6 l")),
    "loss of one example": (partial(entropy, reduction="none"), labelled("6", "6")),
    "all ignored": (lambda x, labels: entropy(x, labels * 0 - 100), labelled("n 6")),
    "soft labels": (lambda x, y: entropy(x, y.softmax(1)), shapes("n 6 l", "n 6 l")),
    "binary entropy": case("binary_cross_entropy_with_logits", shapes("n l", "n l")),
    "embedding": case("embedding", tokens, padding_idx=3),
    "embedding by frequency": case("embedding", tokens, scale_grad_by_freq=True),
    "bags in rows": case("embedding_bag", tokens, mode="sum"),
    "mean of bags": (partial(bag, mode="mean", padding_idx=3), bags),
    "mean of closed bags": (partial(bag, mode="mean", include_last_offset=True), bags),
    "weighted bags": (partial(bag, mode="sum", padding_idx=-2, include_last_offset=True), bags),
    "weight norm": (lambda v, g: torch._weight_norm(v, g, 0), shapes("n 3 l", "n 1 1")),
    "weight norm of columns": (lambda v, g: torch._weight_norm(v, g, 1), shapes("n l", "1 l")),
    "histogram": (lambda x: x.detach().mul(4).round().histc(7, -3, 3), with_ties("n l")),
    "layer norm": (lambda x, w, b: functional.layer_norm(x, [6], w, b), shapes("n l 6", "6", "6")),
    "bare layer norm": (lambda x: functional.layer_norm(x, x.shape[1:]), shapes("n l 6")),
    "layer norm of a row": (lambda x, w: functional.layer_norm(x, x.shape, w), shapes("l", "l")),
    "rms norm": (lambda x, w: functional.rms_norm(x, [6], w), shapes("n l 6", "6")),
    "group norm": (lambda x, w, b: functional.group_norm(x, 2, w, b), shapes(IMAGE, "4", "4")),
    "bare group norm": case("group_norm", shapes("n 12"), 2),
    "batch norm": (partial(batch_norm, training=True), shapes(IMAGE, "4", "4")),
    "frozen batch norm": (partial(batch_norm, training=False), shapes("n 4 l", "4", "4")),
    "bare batch norm": case("batch_norm", shapes("l 4"), None, None, training=True),
    "instance norm": case("instance_norm", shapes(IMAGE)),
    "conv2d": case("conv2d", shapes(IMAGE, "6 4 3 3", "6"), stride=(2, 1), padding=1),
    "conv1d": case("conv1d", shapes("n 4 l", "6 2 3"), dilation=2, groups=2),
    "conv3d": case("conv3d", shapes(VOLUME, "3 4 2 3 3", "3"), padding=(0, 1, 2)),
    "depthwise": case("conv2d", shapes(IMAGE, "4 1 3 3", "4"), stride=2, padding=1, groups=4),
    "same": case("conv2d", shapes("4 l 9", "3 4 2 3"), padding="same"),
    "transposed": case("conv_transpose2d", shapes(IMAGE, "4 3 3 3", "6"), 2, 1, (1, 0), 2),
    "transposed 1d": case("conv_transpose1d", shapes("n 4 l", "4 3 3"), stride=3, dilation=2),
    "max pool": case("max_pool2d", with_ties(IMAGE), 3, 2, 1, **INDICES),
    "max pool that tiles": case("max_pool2d", with_ties(IMAGE), 2, **INDICES),
    "tiles that overhang": case("max_pool2d", with_ties(IMAGE), 2, ceil_mode=True, **INDICES),
    "dilated max pool": case("max_pool2d", with_ties("n l 9"), 3, 2, 1, 2, True, **INDICES),
    "max pool 3d": case("max_pool3d", with_ties(VOLUME), (2, 3, 2), 2, 1, **INDICES),
    "long max pool": case("max_pool1d", with_ties("n l 40"), 19, 3, 4, **INDICES),
    "adaptive max pool": case("adaptive_max_pool2d", with_ties(IMAGE), (3, 4), **INDICES),
    "average pool": case("avg_pool2d", shapes(IMAGE), 3, 2, 1, True, False),
    "average pool 1d": case("avg_pool1d", shapes("n 4 l"), 3, padding=1),
    "own divisor": case("avg_pool3d", shapes(VOLUME), 3, 2, 1, True, divisor_override=5),
    "adaptive average": case("adaptive_avg_pool2d", shapes(IMAGE), (3, 4)),
    "adaptive average 3d": case("adaptive_avg_pool3d", shapes(VOLUME), (2, 3, 4)),
    "nearest": case("interpolate", shapes(IMAGE), scale_factor=2.0),
    "nearest by size": case("interpolate", shapes(VOLUME), (7, 5, 4), mode="nearest-exact"),
    "bilinear": case("interpolate", shapes(IMAGE), scale_factor=1.5, mode="bilinear"),
    "linear, aligned": case("interpolate", shapes("n 4 l"), 17, mode="linear", align_corners=True),
    "bicubic": case("interpolate", shapes(IMAGE), (5, 12), mode="bicubic"),
}


@pytest.mark.parametrize("name", sample(CASES, every=2))
def test_static_sizes(name):
    fn, draw = CASES[name]
    torch.manual_seed(0)
    assert_matches(strictly(fn), fn, *draw(3, 10))


@pytest.mark.parametrize("name", sample(CASES, every=9))
def test_symbolic_sizes(name):
    assert_matches_at_any_size(*CASES[name])


HALVES = "linear", "layer norm", "cross entropy", "group norm", "conv2d", "softmax", "embedding"


@pytest.mark.parametrize("name", sample(HALVES, every=3))
def test_half_types_are_within_their_rounding(name):
    fn, draw = CASES[name]
    torch.manual_seed(0)
    args = [x.bfloat16() if x.is_floating_point() else x for x in draw(3, 10)]

    def in_float32(*tensors):
        return fn(*[x.float() if x.is_floating_point() else x for x in tensors]).bfloat16()

    args = [x.detach().requires_grad_(x.requires_grad) for x in args]
    assert_matches(strictly(fn), in_float32, *args, tolerance=2**-5)


@pytest.mark.parametrize("index", [-1, 7])
def test_an_index_out_of_range_is_an_error(index):
    indices, table = torch.tensor([0, index]), torch.randn(7, 7)
    for fn in functional.embedding, lambda labels, x: entropy(x[:2], labels):
        with pytest.raises((fj.Error, IndexError), match="out of range"):
            strictly(fn)(indices, table)


@pytest.mark.parametrize(
    ("index", "offsets"), [(7, [0, 1]), (-1, [0, 1]), (0, [1, 1]), (0, [0, 3])]
)
def test_a_bag_out_of_range_is_an_error(index, offsets):
    arguments = torch.tensor([0, index]), torch.randn(7, 7), torch.tensor(offsets)
    with pytest.raises((fj.Error, IndexError), match="out of range"):
        strictly(lambda *each: functional.embedding_bag(*each))(*arguments)


@pytest.mark.parametrize("training", [True, False])
def test_an_lstm_that_dynamo_may_trace(training):
    layer, x = torch.nn.LSTM(4, 4), torch.randn(2, 3, 4)
    with torch._dynamo.config.patch(allow_rnn=True), torch.set_grad_enabled(training):
        compiled = strictly(layer) if training else torch.compile(layer, backend=fj.torch.backend)
        assert_matches(lambda *_: compiled(x), lambda *_: layer(x), *layer.parameters())


ENCODERS = {"plain": {}, "norm first": {"norm_first": True, "activation": "gelu"}}


@pytest.mark.parametrize("name", sample(ENCODERS, every=2))
def test_an_encoder_layer_on_its_fast_path(name):
    layer = torch.nn.TransformerEncoderLayer(8, 2, 16, batch_first=True, **ENCODERS[name]).eval()
    for each in layer.parameters():
        torch.nn.init.normal_(each, std=0.5)

    def encode(x, padding, future):
        return layer(x), layer(x, None, padding), layer(x, future), layer(x, future, padding)

    compiled = strictly(encode, dynamic=None)
    for batch, length in [(2, 5), (3, 7)][: 2 if RUNS_ALL else 1]:
        x = torch.randn(length, batch, 8).transpose(0, 1)
        padding = torch.arange(length) >= length - torch.arange(batch)[:, None]
        future = torch.ones(length, length, dtype=torch.bool).triu(1)
        with torch.inference_mode():
            got, wanted = (each(x, padding, future) for each in (compiled, encode))
        torch.testing.assert_close(got, wanted, check_stride=True)


def test_an_encoder_layer_keeps_a_half_type_under_autocast():
    layer = torch.nn.TransformerEncoderLayer(8, 2, 16, batch_first=True).eval()
    x = torch.randn(2, 5, 8, dtype=torch.bfloat16)
    with torch.no_grad(), torch.autocast("cpu"):
        torch.testing.assert_close(strictly(layer)(x), layer(x), rtol=2**-5, atol=2**-5)


def test_resizing_can_fall_back(monkeypatch):
    for name in "resize", "resize_backward":
        monkeypatch.delitem(RULES, getattr(torch.ops.fusejit, name).default)
    fn, draw = CASES["bilinear"]
    assert_matches(torch.compile(fn, backend=fj.torch.backend), fn, *draw(3, 10))
