"""ONNX's convolutions, pools, norms and resizing, on images whose sizes vary."""

from itertools import product

import numpy as np
import pytest
from onnx_cases import (
    IS_SAMPLED,
    case,
    check_result,
    error,
    exactly,
    f32,
    given,
    model_of,
    real,
    reference,
    run,
    runtime,
    whole,
)

import fusejit as fj
import fusejit.onnx

LINE = real("n", 4, "m")
IMAGE = real(2, 4, "n", "m")
VOLUME = real(1, 4, "n", 3, "m")
BYTES = {"dtype": np.uint8, "low": 0, "high": 256}
RULES = ["VALID", "SAME_UPPER", "SAME_LOWER"]


def weights(*shape):
    return f32(np.random.default_rng(1).uniform(-0.5, 0.5, shape))


def sample(cases):
    """Compiling for a GPU is slow, so there only FUSEJIT_TEST_ALL runs every case."""
    return [each for opsets in cases[:: 3 if IS_SAMPLED else 1] for each in opsets]


W = weights(4, 4, 3, 2)
CONVOLUTIONS = [
    case("Conv", 9, LINE, weights(3, 4, 2), weights(3), dilations=[2], pads=[0, 3]),
    case("Conv", 9, IMAGE, weights(6, 2, 3, 2), group=2, strides=[2, 1], pads=[1, 0, 2, 1]),
    case("Conv", 9, IMAGE, weights(4, 1, 3, 3), weights(4), group=4, kernel_shape=[3, 3]),
    case("Conv", 9, VOLUME, real(2, 4, 2, 2, 3, low=-1, high=1), strides=[1, 1, 2]),
    *(case("Conv", 9, IMAGE, W, auto_pad=rule, strides=[2, 3]) for rule in RULES),
    case("ConvTranspose", 9, LINE, weights(4, 3, 2), weights(6), group=2, dilations=[2]),
    case("ConvTranspose", 9, IMAGE, W, strides=[2, 3], pads=[1, 0, 0, 2], output_padding=[1, 2]),
    case("ConvTranspose", 9, VOLUME, weights(4, 1, 2, 1, 2), group=4, strides=[2, 1, 1]),
    *(case("ConvTranspose", 9, IMAGE, W, auto_pad=rule, strides=[2, 1]) for rule in RULES),
    *(
        case("ConvTranspose", 9, real("n", 4, 3, 3), W, strides=[2, 2], output_shape=shape, **rule)
        for shape, rule in [([4, 7], {}), ([4, 5], {"auto_pad": "SAME_UPPER"})]
    ),
    case(
        "ConvTranspose",
        9,
        *(given([[[1, 2]]]), f32([[[3]]]), f32([1])),
        strides=[3],
        auto_pad="SAME_UPPER",
        oracle=exactly(f32([[[4, 1, 1, 7, 1, 1]]])),
    ),
    case(
        "ConvInteger",
        10,
        whole(1, 300, "n", "m", dtype=np.uint8, low=250, high=256),
        whole(2, 300, 3, 3, dtype=np.uint8, low=250, high=256),
        np.uint8(3),
        pads=[1, 0, 1, 0],
    ),
    case(
        "QLinearConv",
        10,
        *(whole(2, 4, "n", "m", **BYTES), f32(1 / 32), np.uint8(120)),
        *(whole(3, 4, 2, 2, low=-60, high=60, dtype=np.int8), f32([1, 2, 4]) / 64, np.int8(0)),
        *(f32(1 / 2), np.uint8(100), np.int32([5, -300, 70])),
        pads=[1, 1, 0, 0],
    ),
    case("Col2Im", 18, real("n", 12, 8), [4, 5], [2, 3], strides=[1, 2], pads=[1, 0, 0, 0]),
    case("Col2Im", 18, real("n", 4, 5), [6], [2], dilations=[3], pads=[1, 1], oracle=reference),
]

# Its first window on each axis is mostly padding, and its last overhangs.
RAGGED = {"kernel_shape": [3, 2], "strides": [2, 3], "pads": [2, 1, 0, 1], "ceil_mode": 1}
NAN, INF = np.nan, np.inf
POOLS = [
    case("MaxPool", 9, LINE, kernel_shape=[3]),
    case("MaxPool", 10, IMAGE, outputs=2, **RAGGED),
    case("MaxPool", 10, IMAGE, outputs=2, kernel_shape=[2, 2], dilations=[2, 3], storage_order=1),
    case("MaxPool", 9, VOLUME, outputs=2, kernel_shape=[2, 2, 1], storage_order=1),
    case("MaxPool", 12, whole(2, 3, "m", dtype=np.int8), outputs=2, kernel_shape=[3], pads=[1, 1]),
    case(
        "MaxPool",
        9,
        given([[[-INF, 1, NAN, 0, 0]]]),
        outputs=2,
        kernel_shape=[2],
        strides=[2],
        pads=[1, 0],
        oracle=exactly(f32([[[-INF, NAN, 0]]]), np.int64([[[0, 2, 3]]])),
    ),
    case("AveragePool", 9, LINE, kernel_shape=[3], pads=[1, 2]),
    case("AveragePool", 10, IMAGE, **RAGGED),
    case("AveragePool", 19, IMAGE, count_include_pad=1, **RAGGED),
    case("AveragePool", 19, VOLUME, kernel_shape=[2, 1, 2], dilations=[2, 1, 3]),
    *(
        case(op, 9, IMAGE, kernel_shape=[3, 4], strides=[2, 3], auto_pad=rule)
        for op, rule in zip(["LpPool", "MaxPool", "AveragePool"], RULES, strict=True)
    ),
    case("LpPool", 9, LINE, kernel_shape=[2], p=1, pads=[1, 0]),
    case("LpPool", 18, IMAGE, p=3, **RAGGED),
    case("GlobalAveragePool", 9, VOLUME),
    case("GlobalMaxPool", 9, LINE),
    case("GlobalLpPool", (9, 21), IMAGE, p=3),
    case(
        "MaxUnpool",
        9,
        real(1, 2, 2),
        given([[[0, 3], [5, 6]]], np.int64),
        [1, 2, 4],
        kernel_shape=[3],
        strides=[2],
        pads=[1, 0],
    ),
]

STATS = [weights(4), weights(4) * 2, weights(4) * 3, weights(4) + 1]
NORMS = [
    case("BatchNormalization", 9, IMAGE, *STATS, epsilon=0.1),
    case("BatchNormalization", 9, real("n", 4), *STATS),
    case("BatchNormalization", 9, real("n"), *[each[:1] for each in STATS]),
    case("BatchNormalization", 14, LINE, *STATS, training_mode=1, momentum=0.7, outputs=3),
    case("LRN", 9, real(2, "m", "n", 3), size=5, alpha=0.5, beta=0.6, bias=2.0),
    # An even window reaches further forward than back.
    case(
        "LRN",
        9,
        given([[[[1]], [[2]], [[3]]]]),
        size=2,
        alpha=2.0,
        beta=1.0,
        oracle=exactly(f32([[[[1 / 6]], [[2 / 14]], [[3 / 10]]]])),
    ),
]

NONE = f32([])
MAP = real(1, 2, "n", "m")
COORDINATES = ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "asymmetric"]
ROUNDINGS = ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]


def resize(opsets, *inputs, to="half_pixel", **attributes):
    return case("Resize", opsets, *inputs, coordinate_transformation_mode=to, **attributes)


RESIZING = [
    case("Upsample", (9, 9), whole(1, 2, "n", "m", dtype=np.int32), f32([1, 1, 2, 1.5])),
    case("Upsample", (9, 9), MAP, f32([1, 1, 2, 1.5]), mode="linear"),
    case("Resize", (10, 10), MAP, f32([1, 1, 0.6, 2.5])),
    resize(
        (11, 12), MAP, NONE, NONE, [1, 2, 5, 7], to="tf_half_pixel_for_nn", nearest_mode="floor"
    ),
    # These scales put many positions on an element or midway between two.
    *(
        resize(19, MAP, None, f32([1, 1, 2, 0.5]), to=to, nearest_mode=rounding)
        for to, rounding in product(["half_pixel", "asymmetric"], ROUNDINGS)
    ),
    *(resize(19, MAP, None, f32([1, 1, 1.7, 0.6]), to=to, mode="linear") for to in COORDINATES),
    resize(13, MAP, None, None, [1, 2, 1, 9], to="pytorch_half_pixel", mode="linear"),
    resize(13, MAP, None, None, [1, 2, 1, 17], to="align_corners", mode="linear"),
    resize(13, MAP, None, f32([1, 1, 2, 0.5]), to="align_corners", mode="cubic"),
    resize(13, MAP, None, None, [1, 2, 7, 5], mode="cubic", cubic_coeff_a=-0.5, exclude_outside=1),
    resize(18, MAP, None, None, [3, 13], axes=[-2, -1], mode="linear", antialias=1),
    resize(18, MAP, None, f32([0.5]), axes=[3], mode="cubic", antialias=1, oracle=reference),
    *(
        resize(18, MAP, None, None, [7, 7], axes=[3, 2], keep_aspect_ratio_policy=policy, **linear)
        for policy in ["not_larger", "not_smaller"]
        for linear in [{"mode": "linear", "oracle": reference}]
    ),
    resize(
        11,
        MAP,
        f32([0, 0, 0.25, -0.1, 1, 1, 1.2, 0.75]),
        NONE,
        [1, 2, 4, 5],
        to="tf_crop_and_resize",
        mode="linear",
        extrapolation_value=9.0,
        oracle=reference,
    ),
]


@pytest.mark.parametrize(
    ("op", "opset", "inputs", "attributes", "oracle"),
    sample(CONVOLUTIONS + POOLS + NORMS + RESIZING),
)
def test_result(op, opset, inputs, attributes, oracle):
    check_result(op, opset, inputs, attributes, oracle, most_compilations=1)


def test_nearest_keeps_its_ties_under_fast_math():
    """49 * (1 / 49) is less than 1."""
    x = np.arange(3, dtype=np.float32)
    rule = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    proto = model_of("Resize", 13, [given(x), None, None, [147]], **rule)
    (y,) = fj.onnx.load_bytes(proto.SerializeToString(), fast_math=True)(x)
    np.testing.assert_array_equal(y.numpy(), x.repeat(49))


@pytest.mark.parametrize("dtype", [np.float16, np.float64])
@pytest.mark.parametrize(
    ("op", "operands", "attributes"),
    [
        ("Conv", [W], {}),
        ("LpPool", [], {"kernel_shape": [2, 2]}),
        ("BatchNormalization", STATS, {}),
        ("Resize", [None, None, [7, 7]], {"mode": "cubic", "axes": [2, 3]}),
    ],
)
def test_other_floats_and_an_empty_batch(op, operands, attributes, dtype):
    def result(x, wide):
        held = [w.astype(dtype).astype(wide) if isinstance(w, np.ndarray) else w for w in operands]
        proto = model_of(op, 22, [real("n", 4, 5, 5, dtype=wide), *held], **attributes)
        if wide is np.float32:
            return runtime(proto)({"x0": x.astype(wide)})[0]
        return fj.onnx.load_bytes(proto.SerializeToString())(x)[0].numpy()

    x = weights(2, 4, 5, 5).astype(dtype)
    wanted = result(x, np.float32).astype(dtype)
    ulp = max(np.finfo(dtype).eps, 1e-5)
    np.testing.assert_allclose(result(x, dtype), wanted, rtol=ulp, atol=1e-5, strict=True)
    assert result(x[:0], dtype).shape == (0, *wanted.shape[1:])


TWO = {"kernel_shape": [2]}
CORNERS = {"coordinate_transformation_mode": "align_corners"}
CROP = {"coordinate_transformation_mode": "tf_crop_and_resize"}


@pytest.mark.parametrize(
    ("message", "op", "opset", "inputs", "attributes"),
    [
        error("4 spatial axes", "Conv", 11, real(1, 1, 2, 2, 2, 2), real(1, 1, 1, 1, 1, 1)),
        error("auto_pad 'SAME'", "Conv", 11, IMAGE, W, auto_pad="SAME"),
        error("no attribute 'ceil_mode'", "MaxPool", 9, LINE, ceil_mode=1, **TWO),
        error("ceil_mode with", "MaxPool", 12, LINE, ceil_mode=1, auto_pad="VALID", **TWO),
        error("output_shape", "MaxUnpool", 11, real(1, 1, 1), whole(1, 1, 1), [1, 1, 3], **TWO),
        error("output 3", "BatchNormalization", 9, LINE, *STATS, outputs=5),
        error("mode 'cubic'", "Resize", 10, LINE, f32([1, 1, 2]), mode="cubic"),
        error("for u8", "Resize", 13, whole(4, **BYTES), None, f32([2]), mode="linear"),
        error("leaves a fraction", "Resize", 13, real(5), None, f32([0.5]), **CORNERS),
        error("only with 'sizes'", "Resize", 13, real(4), f32([0, 1]), f32([2]), **CROP),
    ],
)
def test_what_is_missing_is_refused_by_name(message, op, opset, inputs, attributes):
    with pytest.raises(fj.onnx.Unsupported, match=message):
        run(op, opset, inputs, attributes)


@pytest.mark.parametrize(
    ("message", "op", "opset", "inputs", "attributes"),
    [
        error(r"\[3, 2\] is larger than the input \[2, 5\]", "Conv", 11, real(1, 4, 2, 5), W),
        error("4 channels do not divide into 3 groups", "Conv", 11, IMAGE, W, group=3),
        error(r"kernel_shape is \[2, 3\]", "Conv", 11, IMAGE, W, kernel_shape=[2, 3]),
        error("'strides' must have 2 items", "Conv", 11, IMAGE, W, strides=[2]),
        error("'pads' must be at least 0", "Conv", 11, IMAGE, W, pads=[0, -1, 0, 0]),
        error("both pads and", "Conv", 11, IMAGE, W, pads=[1] * 4, auto_pad="VALID"),
        error("'W' must have 3 axes", "ConvTranspose", 11, LINE, W),
        error("less than the stride", "ConvTranspose", 11, IMAGE, W, output_shape=[20, 20]),
        error("'input' must have shape", "Col2Im", 18, real(1, 5, 3), [4], [2]),
        error("lacks the attribute 'kernel_shape'", "AveragePool", 11, IMAGE),
        error("storage_order must be", "MaxPool", 12, LINE, storage_order=2, **TWO),
        error("p must be at least 1", "LpPool", 11, LINE, p=0, **TWO),
        error("2 is out", "MaxUnpool", 11, real(1, 1, 1), given([[[2]]], np.int64), **TWO),
        error("no training_mode", "BatchNormalization", 15, LINE, *STATS, outputs=3),
        error("size must be at least 1", "LRN", 13, IMAGE, size=0),
        error("exactly one of", "Resize", 13, LINE, None, f32([1, 1, 2]), [1, 1, 1]),
        error("'scales' must have 3 elements", "Resize", 13, LINE, None, f32([2])),
        error("scale cannot be nan", "Resize", 13, real(4), None, f32([NAN])),
        error(r"from \[0\] to \[2\]", "Resize", 13, real(0), None, None, [2]),
        error("at least 1, got 0.5", "Upsample", 9, real(4), f32([0.5])),
    ],
)
def test_a_wrong_node_is_an_error_that_says_why(message, op, opset, inputs, attributes):
    with pytest.raises(fj.Error, match=message):
        run(op, opset, inputs, attributes)
