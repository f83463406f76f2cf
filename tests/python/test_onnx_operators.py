"""What ONNX's node tests leave out: older opsets, sizes that vary, and the edges of each rule."""

import numpy as np
import pytest
from onnx import TensorProto, numpy_helper
from onnx_cases import case, check_result, error, exactly, f32, given, real, reference, run, whole

import fusejit as fj
import fusejit.onnx

INF, NAN = np.inf, np.nan
I64 = np.iinfo(np.int64)
X = real("n", 3, "m")
EMPTY = real("n", 0, 2)
SIGNED = given([7, -7, 7, -7, 6, -6, 0, 2**31 - 1], np.int32)
DIVISORS = given([2, 2, -2, -2, -3, 3, -5, -2], np.int32)
TIES = whole("n", "m", dtype=np.int32, low=0, high=3)
LOGITS = real("n", 5, "m")
LABELS = whole("n", "m", low=0, high=5)
QKV = real("n", 4, "m", 8), real("n", 2, "m", 8), real("n", 2, "m", 6)
BYTES = {"dtype": np.uint8, "low": 0, "high": 256}

ELEMENTWISE = [
    case("Div", 9, SIGNED, DIVISORS),
    case("Mod", 10, SIGNED, DIVISORS),
    case("Mod", 10, SIGNED, DIVISORS, fmod=1),
    case("Mod", 10, given([-4.5, 1e20, -1, INF, 3]), given([2, 3, INF, 2, 0]), fmod=1),
    case("Pow", 9, X, f32(2)),
    case("Pow", 12, given([-1, -2, -2, 0.5]), given([2**24 + 1, 3, -2, 4], np.int64)),
    case("Pow", 12, given([2, 9, -3], np.int32), given([0.5, 0.5, 3])),
    case("Clip", (9, 10), X, min=-1.0),
    case("Clip", 11, X, None, f32(0.5)),
    case("Clip", 12, whole("n"), 2, 1),
    case("Mean", 9, X, real("m"), real(3, 1)),
    case("Max", 12, whole("n", 1), whole("m"), whole()),
    case("Where", 9, real("n", 1, dtype=bool), whole("m"), whole()),
    case("Cast", 9, X, to=TensorProto.INT8),
    case("Cast", 9, given([0, -0.0, 0.1, NAN]), to=TensorProto.BOOL),
    case("IsInf", 10, given([INF, -INF, NAN, 1]), detect_negative=0),
    case("BitShift", 11, whole("n", **BYTES), np.uint8(3), direction="LEFT"),
    case("BitCast", 26, given([-1, 5], np.int8), to=TensorProto.UINT8, oracle=reference),
]

ACTIVATIONS = [
    case("Softmax", (9, 12), X),
    case("Softmax", 13, X, axis=1),
    case("LogSoftmax", (11, 12), X, axis=-2),
    case("Hardmax", (9, 12), X),
    case("Hardmax", 13, given([[1, 3, 3], [2, 2, 0]])),
    case("Softplus", 9, given([-100, -1, 0, 1, 100, 1e30])),
    case("Mish", 18, given([-100, -1, 0, 1, 100])),
    case("LeakyRelu", 9, X),
    case("PRelu", 9, X, real(3, 1)),
    case("Elu", 9, X, alpha=0.5),
    case("Selu", 9, X),
    case("HardSigmoid", 9, X),
    case("Celu", 12, X, alpha=2.0),
    case("Gelu", 20, X, approximate="tanh"),
    case("Dropout", (9, 11), X, ratio=0.3),
    case("Dropout", 12, X, f32(0.3), False, outputs=2),
]

REDUCTIONS = [
    case("ReduceSum", (9, 12), X, axes=[0, 2], keepdims=0),
    case("ReduceSum", 13, whole("n", "m", dtype=np.int32), [-1]),
    case("ReduceSum", 13, X, noop_with_empty_axes=1),
    case("ReduceSumSquare", 18, X, noop_with_empty_axes=1, oracle=reference),
    case("ReduceMean", (9, 17), X, axes=[2]),
    case("ReduceMean", 18, whole("n", "m", dtype=np.int32, low=-9), [1]),
    case("ReduceMax", (9, 17), X),
    case("ReduceMax", 18, EMPTY, [1]),
    case(
        "ReduceMin",
        18,
        whole(2, 0, dtype=np.int32),
        [1],
        keepdims=0,
        oracle=exactly(np.full(2, 2**31 - 1, np.int32)),
    ),
    case("ReduceProd", (9, 17), X, axes=[1]),
    case("ReduceL1", (9, 17), X, axes=[0]),
    case("ReduceL2", (9, 17), X, axes=[0, 1]),
    case("ReduceLogSum", (9, 17), real("n", "m", low=0.1), axes=[1]),
    case(
        "ReduceLogSumExp",
        (9, 17),
        given([[1000, 1000], [-INF, -INF], [INF, 0]]),
        axes=[1],
        oracle=exactly(f32([[1000 + np.log(2)], [-INF], [INF]])),
    ),
    case("ArgMax", 9, TIES),
    case("ArgMin", 12, TIES, axis=-1, keepdims=0, select_last_index=1),
    case("CumSum", 11, X, 2, exclusive=1, reverse=1),
    case("CumSum", 14, TIES, -2),
    case("CumProd", 26, X, 2, exclusive=1, reverse=1, oracle=reference),
    case("TopK", (9, 9), X, k=2, outputs=2),
    case("TopK", 11, TIES, [3], axis=0, largest=0, outputs=2),
]

SHAPES = [
    case("Reshape", 9, X, [0, -1]),
    case("Reshape", 14, EMPTY, [0, 7], allowzero=1),
    case("Flatten", 9, X, axis=2),
    case("Flatten", 11, X, axis=-3),
    case("Squeeze", (9, 12), real("n", 1, 1), axes=[1]),
    case("Squeeze", 9, real(1, "n", 1)),
    case("Unsqueeze", (11, 12), X, axes=[-1, 0]),
    case("Transpose", 9, X),
    case("Expand", 9, real("n", 1, 3), [2, 1, 5, 1]),
    case("Tile", 9, X, [2, 1, 3]),
    case("Concat", 9, X, real("n", 0, "m"), real("n", 2, "m"), axis=1),
    case("DepthToSpace", 9, real("n", 8, "m", 3), blocksize=2),
    case("DepthToSpace", 11, real("n", 8, "m", 3), blocksize=2, mode="CRD"),
    case("SpaceToDepth", 9, real(2, 3, "n", "m"), blocksize=2),
    case("EyeLike", 9, real("n", "m"), k=-1, dtype=TensorProto.INT64),
    case("Range", 11, given(10, np.int32), np.int32(-3), np.int32(-4)),
    case("Range", 11, f32(0), given(1), f32(0.3)),
    case("ConstantOfShape", 9, [20, 30], value=numpy_helper.from_array(np.int8([7]))),
    case("AffineGrid", 20, real(2, 2, 3), [2, 1, 3, 4], align_corners=1),
]

SLICING = [
    case("Slice", (9, 9), X, starts=[1, -2], ends=[1000, -1], axes=[0, 2]),
    case("Slice", 10, X, [1], [I64.max], [2], [2]),
    case("Slice", 10, X, np.int32([-3]), np.int32([2**31 - 1])),
    case("Slice", 11, X, [-1, I64.max], [I64.min, 0], [-1, 0], [-1, -2]),
    case("Slice", 10, X, [-100], [-200], [2], [-1]),
    case("Slice", 10, X, [I64.min], [I64.min], [2], [-1]),
    case("Slice", 10, X, [3], [1]),
    case("Split", (9, 12), X, axis=1, split=[1, 0, 2], outputs=3),
    case("Split", (9, 17), X, axis=2, outputs=2),
    case("Split", 18, real(7, "n"), num_outputs=3, outputs=3),
    case("Pad", (9, 10), X, pads=[1, 0, 2, 0, 1, 0], value=1.5),
    case("Pad", (9, 10), X, pads=[2, 0, 0, 3, 0, 1], mode="reflect"),
    case("Pad", 11, X, [1, 0, -2, -1, 1, 3], f32(-1)),
    case("Pad", 11, X, [-1, 0, 4, 2, 0, -1], mode="edge"),
    case("Pad", 18, X, [9, 8], None, [-2], mode="reflect", oracle=reference),
    case("Pad", 19, X, [7, 1, 0, 13], None, [1, 2], mode="wrap", oracle=reference),
    case("CenterCropPad", 18, X, [3, 15], axes=[0, -1]),
]

INDEXING = [
    case("Gather", 9, X, whole("m", 2), axis=1),
    case("Gather", 11, X, -1, axis=-1),
    case("GatherElements", 11, X, whole(2, "m", 4), axis=1),
    case("GatherND", 11, X, whole("m", 2, 2)),
    case("GatherND", 12, X, whole("n", 5, 1), batch_dims=1),
    case("Scatter", (9, 10), real(3, 2), given([[2, 0]], np.int64), real(1, 2)),
    case("ScatterElements", 11, X, whole(2, 1, 4), real(2, 1, 4), axis=1),
    case("ScatterElements", 16, X, whole("n", 3, 9), real("n", 3, 9), axis=2, reduction="add"),
    case("ScatterND", 11, X, given([[[0, -1], [-1, 1]]], np.int64), real(1, 2, "m")),
    case("ScatterND", 16, X, whole("m", 3), real("m"), reduction="add"),
    case("OneHot", 11, whole("n", "m", low=-6, high=6), 4, f32([-1, 5]), axis=1),
    case("Trilu", 14, X, given(-1, np.int64), upper=0),
    case("Trilu", 14, real("n", "m", dtype=bool)),
    case("ReverseSequence", 10, X, whole(3, low=1, high=5)),
    case(
        "TensorScatter",
        24,
        real("n", "m", 3),
        real("n", 2, 3),
        whole("n", low=0, high=30),
        mode="circular",
    ),
]

LAYERS = [
    case("Gemm", 9, real(5, "n"), real("m", 5), real("m"), transA=1, transB=1, alpha=2.0, beta=0.5),
    case("Gemm", 11, real("n", 5), real(5, 2), given([NAN, INF]), beta=0.0),
    case("MatMul", 9, whole("n", 1, 2, "m", dtype=np.int32), whole(3, "m", 2, dtype=np.int32)),
    case("Einsum", 12, whole("n", "m", dtype=np.int32), equation="i j -> j"),
    case("LayerNormalization", 17, X, real("m"), real("m"), outputs=3),
    case("LayerNormalization", 17, X, real(3, 1), axis=1, oracle=reference),
    case("RMSNormalization", 23, X, real(3, "m"), axis=-2),
    case("InstanceNormalization", 9, X, real(3), real(3)),
    case("GroupNormalization", 21, real("n", 6, "m"), real(6), real(6), num_groups=2),
    case(
        "GroupNormalization",
        (18, 20),
        given([[1, 3, 0, 8]]),
        f32([2, 3]),
        f32([0, 10]),
        num_groups=2,
        epsilon=0.0,
        oracle=exactly(f32([[-2, 2, 7, 13]])),
    ),
    case("MeanVarianceNormalization", 9, real("n", 3, "m", 2)),
    case("LpNormalization", 9, given([[-1, 3], [0, 0]]), p=1),
    case("NegativeLogLikelihoodLoss", 12, LOGITS, LABELS, real(5, low=0), ignore_index=2),
    case("SoftmaxCrossEntropyLoss", 12, LOGITS, LABELS, reduction="none", outputs=2),
    case(
        "SoftmaxCrossEntropyLoss",
        13,
        given([[0, 0], [-INF, 0]]),
        given([1, -100], np.int64),
        ignore_index=-100,
        oracle=exactly(f32(np.log(2))),
    ),
    case("Attention", 23, *QKV, is_causal=1),
    case(
        "Attention",
        23,
        real("n", 2, 16),
        real("n", 2, 8),
        real("n", 2, 8),
        None,
        real("n", 2, "m", 4),
        real("n", 2, "m", 4),
        q_num_heads=4,
        kv_num_heads=2,
        is_causal=1,
        outputs=3,
    ),
    case("Attention", 23, *QKV, real("n", 1, "m", "m", dtype=bool, high=1), scale=0.5),
    case("Attention", 24, *QKV, None, None, None, whole("n", low=1, high=6)),
    case(
        "RotaryEmbedding",
        23,
        real("n", "m", 24),
        real(20, 2),
        real(20, 2),
        whole("n", "m", low=0, high=20),
        num_heads=3,
        rotary_embedding_dim=4,
        interleaved=1,
    ),
]

QUANTIZATION = [
    case("QuantizeLinear", 10, given([0.25, 0.75, -0.25, 1e9, -1e9]), f32(0.5), np.int8(3)),
    case("QuantizeLinear", 21, real("n", 5), real("n", 3, low=0.01, high=0.1), block_size=2),
    case("DequantizeLinear", 13, whole("n", 3, 2, **BYTES), real(3), whole(3, **BYTES)),
    case(
        "MatMulInteger",
        10,
        whole("n", 5, **BYTES),
        whole(5, 3, **BYTES),
        whole(**BYTES),
        whole(3, **BYTES),
    ),
]

FAMILIES = ELEMENTWISE, ACTIVATIONS, REDUCTIONS, SHAPES, SLICING, INDEXING, LAYERS, QUANTIZATION


@pytest.mark.parametrize(
    ("op", "opset", "inputs", "attributes", "oracle"),
    [each for family in FAMILIES for opsets in family for each in opsets],
)
def test_result(op, opset, inputs, attributes, oracle):
    check_result(op, opset, inputs, attributes, oracle)


@pytest.mark.parametrize(
    ("message", "op", "opset", "inputs", "attributes"),
    [
        error("reduction 'mul'", "ScatterND", 18, X, whole(1, 3), real(1), reduction="mul"),
        error("training_mode", "Dropout", 13, X, f32(0.5), True),
        error("mode 'wrap'", "Pad", 18, X, [0] * 6, mode="wrap"),
        error("approximate 'fast'", "Gelu", 20, X, approximate="fast"),
        error("bits of f32 as i32", "BitCast", 26, X, to=TensorProto.INT32),
        error(
            "result of i8",
            "QLinearMatMul",
            10,
            *[np.int8([[1]]), f32(1), np.int8(0)] * 2,
            f32(1),
            np.int8(0),
        ),
        error("is_causal with", "Attention", 24, *QKV, None, None, None, whole("n"), is_causal=1),
        error("softcap", "Attention", 23, *QKV, is_causal=1, softcap=30.0),
    ],
)
def test_what_is_missing_is_refused_by_name(message, op, opset, inputs, attributes):
    with pytest.raises(fj.onnx.Unsupported, match=message):
        run(op, opset, inputs, attributes)


@pytest.mark.parametrize(
    ("message", "op", "opset", "inputs", "attributes"),
    [
        error("axes", "ReduceSum", 13, X, axes=[0]),
        error("allowzero", "Reshape", 13, X, [0, -1], allowzero=1),
        error("no axis 3 among 3", "Softmax", 13, X, axis=3),
        error("axis 0 is named twice", "Slice", 13, X, [0, 0], [1, 1], [0, -3]),
        error("2 starts, 1 ends", "Slice", 13, X, [0, 0], [1]),
        error("step cannot be 0", "Slice", 13, X, [0], [1], [0], [0]),
        error("does not split into 2 parts", "Split", 13, X, [1, 1], axis=1, outputs=2),
        error("copies nothing", "Reshape", 13, X, [1, 1, -1, 0]),
        error("3 pads for 3 axes", "Pad", 13, X, [1, 1, 1]),
        error("shorter than what is cropped", "Pad", 13, real(2), [-2, -1]),
        error("2 repeats", "Tile", 13, X, [1, 1]),
        error("does not divide by 4", "DepthToSpace", 13, real(1, 6, 2, 2), blocksize=2),
        error("index 3 is out of range", "GatherND", 13, X, given([[0, 3]], np.int64)),
        error("longer on axis 1", "GatherElements", 13, real(2, 1), whole(2, 3, low=0, high=2)),
        error("'updates' must have shape", "ScatterND", 13, X, whole(2, 3), real(1)),
        error("index 5 is out", "SoftmaxCrossEntropyLoss", 13, real(1, 5), given([5], np.int64)),
        error("floats need fmod", "Mod", 13, X, X),
        error(r"cannot take \[4\]", "TopK", 11, X, [4], axis=1, outputs=2),
        error("do not divide into 2", "GroupNormalization", 21, X, real(3), real(3), num_groups=2),
        error("does not divide into 5", "Attention", 23, X, X, X, q_num_heads=5, kv_num_heads=5),
        error("'A' must have 2 axes", "Gemm", 13, X, real(6, 2)),
    ],
)
def test_a_wrong_node_is_an_error_that_says_why(message, op, opset, inputs, attributes):
    with pytest.raises(fj.Error, match=message):
        run(op, opset, inputs, attributes)
