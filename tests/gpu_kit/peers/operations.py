"""The layers of formulas.py, each as PyTorch or JAX does it best.

Images are [batch, channels, height, width], and attention takes [batch, length, heads, depth].
Operators, slices and `reshape` are the arrays' own. Dropout without a key drops nothing.
"""

from formulas import Array, Library


class TorchOps:
    def __init__(self, torch: Library) -> None:
        self.torch, self.functional = torch, torch.nn.functional
        self.exp, self.log, self.sqrt, self.rsqrt = torch.exp, torch.log, torch.sqrt, torch.rsqrt
        self.erf, self.tanh, self.sigmoid = torch.erf, torch.tanh, torch.sigmoid
        self.relu, self.silu, self.gelu = torch.relu, self.functional.silu, self.functional.gelu
        self.mean, self.concat, self.unstack = torch.mean, torch.cat, torch.unbind
        self.conv2d, self.max_pool2d = self.functional.conv2d, self.functional.max_pool2d
        self.local_response_norm = self.functional.local_response_norm
        self.cross_entropy = self.functional.cross_entropy
        self.mean_squared_error = self.functional.mse_loss

    def softmax(self, x: Array) -> Array:
        return x.softmax(-1)

    def layer_norm(self, x: Array, scale: Array, bias: Array) -> Array:
        return self.functional.layer_norm(x, scale.shape, scale, bias)

    def batch_norm(self, x: Array, scale: Array, bias: Array) -> Array:
        return self.functional.batch_norm(x, None, None, scale, bias, training=True)

    def linear(self, x: Array, w: Array, bias: Array) -> Array:
        return self.torch.addmm(bias, x, w) if x.ndim == 2 else self.functional.linear(x, w.T, bias)

    def attention(self, q: Array, k: Array, v: Array) -> Array:
        by_head = (q.transpose(1, 2), k.transpose(1, 2), v.transpose(1, 2))
        return self.functional.scaled_dot_product_attention(*by_head).transpose(1, 2)

    def dropout(self, x: Array, rate: float, key: bool | None, _layer: int) -> Array:
        return self.functional.dropout(x, rate) if key else x

    def binary_cross_entropy(self, logits: Array, labels: Array, smoothing: float) -> Array:
        targets = labels * (1 - smoothing) + smoothing / 2
        return self.functional.binary_cross_entropy_with_logits(logits, targets)


def channels_last(x: Array) -> Array:
    """XLA's own layout. The transposes between two layers cancel."""
    return x.transpose(0, 2, 3, 1)


def channels_first(x: Array) -> Array:
    return x.transpose(0, 3, 1, 2)


class JaxOps:
    def __init__(self, jax: Library) -> None:
        self.jax, self.lax, self.numpy = jax, jax.lax, jax.numpy
        self.exp, self.log, self.sqrt = jax.numpy.exp, jax.numpy.log, jax.numpy.sqrt
        self.rsqrt, self.erf, self.tanh = jax.lax.rsqrt, jax.lax.erf, jax.numpy.tanh
        self.relu, self.silu, self.sigmoid = jax.nn.relu, jax.nn.silu, jax.nn.sigmoid
        self.softmax, self.attention = jax.nn.softmax, jax.nn.dot_product_attention
        self.mean, self.concat = jax.numpy.mean, jax.numpy.concatenate

    def unstack(self, x: Array, axis: int) -> Array:
        return self.numpy.unstack(x, axis=axis)

    def gelu(self, x: Array) -> Array:
        return self.jax.nn.gelu(x, approximate=False)

    def layer_norm(self, x: Array, scale: Array, bias: Array) -> Array:
        return self.jax.nn.standardize(x, epsilon=1e-5) * scale + bias

    def batch_norm(self, x: Array, scale: Array, bias: Array) -> Array:
        normal = self.jax.nn.standardize(channels_last(x), (0, 1, 2), epsilon=1e-5)
        return channels_first(normal * scale + bias)

    def local_response_norm(self, x: Array, size: int) -> Array:
        x = channels_last(x)
        padding = [(0, 0)] * 3 + [(size // 2, (size - 1) // 2)]
        sums = self.lax.reduce_window(x * x, 0.0, self.lax.add, (1, 1, 1, size), (1,) * 4, padding)
        return channels_first(x / (1 + 1e-4 / size * sums) ** 0.75)

    def linear(self, x: Array, w: Array, bias: Array) -> Array:
        return x @ w + bias

    def conv2d(
        self, x: Array, w: Array, bias: Array, stride: int = 1, padding: int = 0, groups: int = 1
    ) -> Array:
        geometry = (stride, stride), [(padding, padding)] * 2
        layouts = ("NHWC", "OIHW", "NHWC")
        y = self.lax.conv_general_dilated(
            channels_last(x), w, *geometry, dimension_numbers=layouts, feature_group_count=groups
        )
        return channels_first(y if bias is None else y + bias)

    def max_pool2d(self, x: Array, size: int, stride: int, padding: int = 0) -> Array:
        edges = [(n, n) for n in (0, padding, padding, 0)]
        geometry = (1, size, size, 1), (1, stride, stride, 1), edges
        y = self.lax.reduce_window(channels_last(x), -float("inf"), self.lax.max, *geometry)
        return channels_first(y)

    def dropout(self, x: Array, rate: float, key: Array, layer: int) -> Array:
        if key is None:
            return x
        is_kept = self.jax.random.bernoulli(self.jax.random.fold_in(key, layer), 1 - rate, x.shape)
        return self.numpy.where(is_kept, x / (1 - rate), 0)

    def cross_entropy(self, logits: Array, labels: Array) -> Array:
        log_p = self.jax.nn.log_softmax(logits)
        return -self.numpy.take_along_axis(log_p, labels[:, None], axis=1).mean()

    def binary_cross_entropy(self, logits: Array, labels: Array, smoothing: float) -> Array:
        targets = labels * (1 - smoothing) + smoothing / 2
        return (self.jax.nn.softplus(logits) - logits * targets).mean()

    def mean_squared_error(self, y: Array, target: Array) -> Array:
        return self.numpy.square(y - target).mean()
