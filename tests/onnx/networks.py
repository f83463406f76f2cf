"""Small networks with random weights, spelled as PyTorch exports ResNet-18 and distilgpt2."""

from typing import Any

import numpy as np
from onnx import numpy_helper
from text_models import parse


class Builder:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.weights: list[Any] = []
        self.random = np.random.default_rng(0)

    def constant(self, values: Any, dtype: Any = np.int64) -> str:
        name = f"w{len(self.weights)}"
        self.weights.append(numpy_helper.from_array(np.asarray(values, dtype), name))
        return name

    def weight(self, *shape: int, around: float = 0, spread: float = 0.2) -> str:
        return self.constant(self.random.uniform(-spread, spread, shape) + around, np.float32)

    def node(self, op: str, *inputs: Any, outputs: int = 1, **attributes: Any) -> Any:
        """An input that is not a name becomes a constant."""
        names = [
            x if isinstance(x, str) else self.constant(x, "f4" if isinstance(x, float) else "i8")
            for x in inputs
        ]
        results = [f"v{len(self.lines)}_{i}" for i in range(outputs)]
        settings = ", ".join(f"{name} = {value}" for name, value in attributes.items())
        op += f"<{settings}>" if settings else ""
        self.lines.append(f"{', '.join(results)} = {op}({', '.join(names)})")
        return results[0] if outputs == 1 else results

    def model(self, inputs: str, result: str) -> Any:
        proto = parse(f"g ({inputs}) => ({result}) {{ {' '.join(self.lines)} }}", opset=20)
        proto.graph.initializer.extend(self.weights)
        return proto


def resnet(has_norms: bool) -> Any:
    """Six convolutions. The exporter folds the batch norms into them, unless it is told not to."""
    net = Builder()
    node = net.node

    def convolution(x: str, inputs: int, outputs: int, taps: int, stride: int = 1) -> str:
        geometry = {"strides": [stride] * 2, "pads": [taps // 2] * 4}
        w = net.weight(outputs, inputs, taps, taps)
        if not has_norms:
            return node("Conv", x, w, net.weight(outputs), **geometry)
        stats = [net.weight(outputs, around=around) for around in (1, 0, 0, 1)]
        return node("BatchNormalization", node("Conv", x, w, **geometry), *stats)

    def block(x: str, inputs: int, outputs: int, stride: int) -> str:
        y = node("Relu", convolution(x, inputs, outputs, 3, stride))
        y = convolution(y, outputs, outputs, 3)
        shortcut = x if stride == 1 else convolution(x, inputs, outputs, 1, stride)
        return node("Relu", node("Add", y, shortcut))

    x = node("Relu", convolution("images", 3, 8, 7, 2))
    x = node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    x = block(block(x, 8, 8, 1), 8, 16, 2)
    x = node("Reshape", node("ReduceMean", x, [-1, -2]), [-1, 16], allowzero=1)
    logits = node("Gemm", x, net.weight(10, 16), net.weight(10), transB=1)
    return net.model("float[batch, 3, height, width] images", logits)


def causal_mask(net: Builder, batch: str, length: str) -> str:
    """[batch, 1, length, length], to be added to the scores."""
    node = net.node
    rows, queries = node("Squeeze", batch), node("Squeeze", length)
    keys = node("Div", node("Mul", rows, queries), rows)
    row, query, key = (
        node("Unsqueeze", node("Range", 0, size, 1), axes)
        for size, axes in [(rows, [1, 2, 3]), (queries, [0, 1, 3]), (keys, [0, 1, 2])]
    )
    both = node("Shape", node("Max", row, key))
    pairs = [node("Unsqueeze", node("Expand", each, both), [-1]) for each in (row, key)]
    is_token = node("GatherND", node("Cast", "mask", to=9), node("Concat", *pairs, axis=-1))
    is_seen = node("And", node("LessOrEqual", key, query), is_token)
    return node("Where", is_seen, 0.0, float(np.finfo(np.float32).min))


def gpt2(layers: int, width: int = 32, head: int = 16, words: int = 50) -> Any:
    net = Builder()
    node = net.node
    batch, length = (node("Shape", "ids", start=axis, end=axis + 1) for axis in (0, 1))
    mask = causal_mask(net, batch, length)

    def shaped(x: str, *sizes: Any) -> str:
        return node("Reshape", x, node("Concat", *sizes, axis=0), allowzero=1)

    def norm(x: str) -> str:
        return node("LayerNormalization", x, net.weight(width, around=1), net.weight(width))

    def dense(x: str, inputs: int, outputs: int) -> str:
        rows = node("Reshape", x, [-1, inputs], allowzero=1)
        y = node("Gemm", rows, net.weight(inputs, outputs), net.weight(outputs))
        return shaped(y, batch, length, [outputs])

    def attention(x: str) -> str:
        q, k, v = (
            node("Transpose", shaped(part, batch, length, [-1], [head]), perm=[0, 2, 1, 3])
            for part in node("Split", dense(x, width, 3 * width), axis=2, num_outputs=3, outputs=3)
        )
        k = node("Transpose", shaped(k, [-1], length, [head]), perm=[0, 2, 1])
        k = shaped(k, batch, [width // head], [head], length)
        scores = node("MatMul", node("Mul", q, head**-0.25), node("Mul", k, head**-0.25))
        shares = node("Softmax", node("Add", scores, mask))
        y = node("MatMul", node("Where", node("IsNaN", shares), 0.0, shares), v)
        return dense(node("Transpose", y, perm=[0, 2, 1, 3]), width, width)

    def feed_forward(x: str) -> str:
        x = dense(x, width, 4 * width)
        inner = node("Mul", node("Add", x, node("Mul", node("Pow", x, 3.0), 0.044715)), 0.7978846)
        y = node("Mul", node("Mul", x, 0.5), node("Add", node("Tanh", inner), 1.0))
        return dense(y, 4 * width, width)

    table = net.weight(words, width)
    places = node("Gather", net.weight(128, width), node("Range", 0, node("Squeeze", length), 1))
    x = node("Add", node("Gather", table, "ids"), places)
    for _ in range(layers):
        x = node("Add", attention(norm(x)), x)
        x = node("Add", x, feed_forward(norm(x)))
    logits = node("MatMul", norm(x), node("Transpose", table))
    return net.model("int64[batch, length] ids, int64[batch, length] mask", logits)
