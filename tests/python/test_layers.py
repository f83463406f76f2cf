"""Convolutions, pools, norms, resize and attention against PyTorch: values and gradients.

The layers' own tests are in C++. Here each argument must arrive, by PyTorch's name and position.
"""

from functools import partial

import numpy as np
import pytest

import fusejit as fj
from fusejit import nn


def draw(*shapes):
    random = np.random.default_rng(0)
    return [random.standard_normal(shape, np.float32) for shape in shapes]


def expect(twin, ours, operands):
    """The results must agree, and so must the gradients."""
    wanted, weights, wanted_grads = twin

    def loss(operands, weights):
        y = ours(*operands)
        return fj.sum(y * weights), y

    grads, y = fj.trace(fj.grad(loss, has_aux=True))(operands, weights)
    for got, want in zip([y, *grads], [wanted, *wanted_grads], strict=True):
        assert (got.dtype, got.shape) == (fj.float32, want.shape)
        np.testing.assert_allclose(got.numpy(), want, rtol=1e-5, atol=1e-5)


def call(name, shapes, *args, **keywords):
    return pytest.param(name, shapes, args, keywords, id=name)


LINE, IMAGE, VOLUME = (2, 4, 9), (2, 4, 7, 6), (1, 2, 4, 5, 3)
MASK = np.arange(15).reshape(3, 5) % 4 != 1
CALLS = [
    call("conv1d", [LINE, (6, 2, 3), (6,)], 3, 1, 2, 2),
    call("conv2d", [IMAGE, (3, 4, 3, 2), (3,)], stride=(2, 1), padding=(1, 2), dilation=(1, 2)),
    call("conv2d", [IMAGE[1:], (4, 1, 3, 3)], padding="same", groups=4),
    call("conv3d", [VOLUME, (3, 2, 2, 3, 1)]),
    call("conv_transpose1d", [LINE, (4, 3, 3), (6,)], 4, 0, 1, 2, 3),
    call("conv_transpose2d", [IMAGE, (4, 2, 3, 2)], stride=2, padding=1, output_padding=(1, 0)),
    call("conv_transpose3d", [VOLUME, (2, 3, 2, 1, 2)]),
    call("max_pool1d", [LINE], 3, 4, 1, 2, True),
    call("max_pool2d", [IMAGE], (3, 2), stride=2, padding=(1, 0), ceil_mode=True),
    call("max_pool3d", [VOLUME], 2),
    call("avg_pool1d", [LINE], 4, 3, 1, True, True),
    call("avg_pool2d", [IMAGE], 3, stride=(1, 2), padding=1, count_include_pad=False),
    call("avg_pool3d", [VOLUME], 2),
    call("adaptive_max_pool1d", [LINE], 4),
    call("adaptive_max_pool2d", [IMAGE], output_size=(3, 2)),
    call("adaptive_max_pool3d", [VOLUME], 1),
    call("adaptive_avg_pool1d", [LINE], 3),
    call("adaptive_avg_pool2d", [IMAGE], output_size=(5, 3)),
    call("adaptive_avg_pool3d", [VOLUME], 1),
    call("global_max_pool", [IMAGE]),
    call("global_avg_pool", [IMAGE]),
    call("local_response_norm", [IMAGE], 3, 0.5, beta=0.6, k=2),
    call("resize", [LINE], 13),
    call("resize", [IMAGE], scale_factor=(2, 1.5), mode="bilinear"),
    call("resize", [IMAGE], size=(4, 9), mode="bilinear", align_corners=True),
    call("attention", [(2, 2, 3, 4), (2, 2, 5, 4), (2, 2, 5, 6)], attn_mask=MASK, scale=0.3),
    call("attention", [(1, 2, 5, 4)] * 3, None, 0.0, True),
]


@pytest.mark.parametrize(("name", "shapes", "args", "keywords"), CALLS)
def test_the_same_call_in_torch(in_torch, name, shapes, args, keywords):
    operands = draw(*shapes)
    twin = in_torch("layer", name, operands, *args, **keywords)
    expect(twin, lambda *xs: getattr(nn, name)(*xs, *args, **keywords), operands)


def test_options_that_torch_lacks(in_torch):
    operands = draw(IMAGE, (3, 4, 2, 2))
    twin = in_torch("layer", "padded_conv2d", operands, (1, 1, 0, 2))
    expect(twin, partial(nn.conv2d, padding=[(0, 2), 1]), operands)
    twin = in_torch("layer", "pair_means", draw(LINE), 3)
    expect(twin, partial(nn.avg_pool1d, size=2, stride=1, dilation=3), draw(LINE))


def test_batch_norm(in_torch):
    running = nn.RunningStats(np.array([1.0, -2, 0, 3]), np.array([0.5, 1, 2, 4]))
    narrow = fj.tree_map(np.float32, running)
    operands = draw(IMAGE, (4,), (4,))
    twin = in_torch("layer", "batch_norm", operands, running, eps=0.1)
    expect(twin, lambda x, *affine: nn.batch_norm(x, narrow, *affine, eps=0.1), operands)

    options = {"eps": 0.1, "momentum": 0.3}
    train = partial(nn.batch_norm_training, **options)
    twin = in_torch("layer", "batch_norm", operands, running, training=True, **options)
    expect(twin, lambda x, *affine: train(x, narrow, *affine)[0], operands)
    _, moved = train(operands[0], narrow)
    wanted = in_torch("moved_stats", operands[0], narrow, **options)
    np.testing.assert_allclose([moved.mean.numpy(), moved.variance.numpy()], wanted, atol=1e-6)


def test_running_statistics_are_stored_by_the_names_of_cpp(tmp_path):
    fj.save_checkpoint(tmp_path / "stats", {"norm": nn.RunningStats(*draw(2, 2))})
    assert set(fj.load_safetensors(tmp_path / "stats")) == {"norm.mean", "norm.variance"}


def test_attention_drops_by_its_key():
    q, one_hot = np.zeros((1, 1, 32, 4), np.float32), np.eye(32, dtype=np.float32)[None, None]
    weights = fj.trace(lambda key: nn.attention(q, q, one_hot, dropout_p=0.25, key=key))
    first, again, other = (weights(fj.random.key(seed)).numpy() for seed in (1, 1, 2))
    np.testing.assert_allclose(np.unique(first), [0, 1 / 24], rtol=1e-6)
    assert (first == 0).mean() == pytest.approx(0.25, abs=0.05)
    assert (first == again).all() and (first != other).any()


def test_attention_takes_a_scale_from_a_symbolic_depth():
    f = fj.trace(lambda q: nn.attention(q, q, q, scale=q.shape[-1] ** -0.5))
    for depth in (4, 5):
        q = np.linspace(-1, 1, 3 * depth, dtype=np.float32).reshape(1, 1, 3, depth)
        np.testing.assert_allclose(f(q).numpy(), nn.attention(q, q, q).numpy(), atol=1e-6)


def test_sizes_stay_symbolic(in_torch):
    @fj.trace(symbolic_axes={"x": {0: "batch", 2: "height", 3: "width"}})
    def there_and_back(x, w):
        return nn.resize(nn.max_pool2d(nn.conv2d(x, w, padding=1), 2), x.shape[2:])

    for shape in (IMAGE, (1, 4, 4, 9)):
        x, w = draw(shape, (3, 4, 3, 3))
        wanted = in_torch("layer", "conv2d", [x, w], padding=1)[0]
        wanted = in_torch("layer", "max_pool2d", [wanted], 2)[0]
        wanted = in_torch("layer", "resize", [wanted], shape[2:])[0]
        np.testing.assert_allclose(there_and_back(x, w).numpy(), wanted, atol=1e-5)
    assert there_and_back.report().compilations == 1


def test_initialisers_have_the_fans_of_torch(in_torch):
    shape = (64, 8, 5, 3)
    twins = {"glorot_uniform": "xavier_uniform_", "he_uniform": "kaiming_uniform_"}
    for ours, theirs in twins.items():
        bound = getattr(nn.init, ours)(fj.random.key(0), shape).numpy().max()
        wanted = in_torch("initial_weights", theirs, shape).max()
        assert bound == pytest.approx(wanted, rel=2e-3)


def test_mistakes():
    x, w = draw(IMAGE, (3, 4, 9, 2))
    with pytest.raises(fj.Error, match=r"(?s)conv2d: .*9.*7.*test_layers\.py"):
        nn.conv2d(x, w)
    with pytest.raises(fj.Error, match="full"):
        nn.conv2d(x, w, padding="full")
    with pytest.raises(fj.Error, match="max_pool2d: "):
        nn.max_pool2d(x, (2, 2, 2))
    with pytest.raises(TypeError, match="avg_pool2d: expected an integer, got float"):
        nn.avg_pool2d(x, 2.0)
    with pytest.raises(TypeError, match="conv2d: expected just two items"):
        nn.conv2d(x, w, padding=[(1, 2, 3), 1])
    with pytest.raises(TypeError, match="batch_norm: expected a pair of the mean and the variance"):
        nn.batch_norm(x, np.zeros(2), np.ones(2))
