"""What the tests ask of PyTorch, through the fixture `in_torch`. Arrays are NumPy's."""

import contextlib
import io
import runpy

import numpy as np
import torch
from torch.nn import functional

torch.set_num_threads(1)  # its idle threads spin, and other tests share the cores


def batch_norm(x, scale, bias, running, **options):
    return functional.batch_norm(x, *map(torch.tensor, running), scale, bias, **options)


def attention(*args, **keywords):
    if "attn_mask" in keywords:
        keywords["attn_mask"] = torch.tensor(keywords["attn_mask"])
    return functional.scaled_dot_product_attention(*args, **keywords)


# Those that `functional` lacks, or has under another name.
LAYERS = {
    "attention": attention,
    "batch_norm": batch_norm,
    "resize": functional.interpolate,
    "global_avg_pool": lambda x: x.mean((2, 3), keepdim=True),
    "global_max_pool": lambda x: x.amax((2, 3), keepdim=True),
    "padded_conv2d": lambda x, w, sides: functional.conv2d(functional.pad(x, sides), w),
    "pair_means": lambda x, distance: (x[..., :-distance] + x[..., distance:]) / 2,
}


def layer(name, operands, *args, **keywords):
    """In f64: the result, a random gradient for it, and from that the operands' gradients."""
    leaves = [torch.tensor(x, dtype=torch.float64, requires_grad=True) for x in operands]
    y = (LAYERS.get(name) or getattr(functional, name))(*leaves, *args, **keywords)
    weights = np.random.default_rng(1).standard_normal(y.shape, np.float32)
    y.backward(torch.tensor(weights))
    return y.detach().numpy(), weights, [x.grad.numpy() for x in leaves]


def moved_stats(x, running, **options):
    stats = [torch.tensor(each) for each in running]
    functional.batch_norm(torch.tensor(x), *stats, training=True, **options)
    return [each.numpy() for each in stats]


def initial_weights(name, shape):
    torch.manual_seed(0)
    return getattr(torch.nn.init, name)(torch.empty(shape)).numpy()


def output_of_main(script, *args):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        runpy.run_path(script)["main"](*args)
    return output.getvalue()


class Operations:
    """The `ops` of benchmarks/convnets.py. The key holds dropout's draws."""

    mean = staticmethod(torch.mean)
    concat = staticmethod(torch.cat)

    def __init__(self, stats):
        self.stats = iter(stats)

    def __getattr__(self, name):
        return getattr(functional, name)

    def linear(self, x, w, bias):
        return torch.addmm(bias, x, w)

    def batch_norm(self, x, scale, bias):
        return functional.batch_norm(x, *next(self.stats), scale, bias, training=True)

    def dropout(self, x, rate, key, layer):
        return x * (key[layer, :, : x.shape[1]] >= rate) / (1 - rate)


def train(network, params, stats, batches, rate, momentum):
    """Each step's loss, gradients and running statistics."""
    params = [torch.tensor(x, requires_grad=True) for x in params]
    stats = [[torch.tensor(x) for x in pair] for pair in stats]
    sgd = torch.optim.SGD(params, rate, momentum)
    steps = []
    for batch in batches:
        sgd.zero_grad()
        loss = network.loss(Operations(stats), params, *map(torch.tensor, batch))
        loss.backward()
        sgd.step()
        results = [loss.detach(), *(x.grad for x in params), *(x for pair in stats for x in pair)]
        steps.append([x.numpy().copy() for x in results])
    return steps
