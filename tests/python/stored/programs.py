"""The function in `version_1.fjx`, which has every kind of thing that version 1 can hold.

Every later release must run that file as it is, so it is never made again. A new format version
gets a file of its own, by `python programs.py FILE`.
"""

import sys

import numpy as np

import fusejit as fj

TARGETS = ["x86-64", "x86-64-v3", "windows-x86-64", "aarch64", "sm_80"]


def waves(*shape, dtype=np.float32):
    return np.sin(np.arange(np.prod(shape)) * 0.7).reshape(shape).astype(dtype)


def inputs(batch):
    return waves(batch, 2, 6, 6), np.arange(batch) % 3, 0.5


def make_function():
    filters, table = fj.asarray(waves(4, 2, 3, 3)), fj.asarray(waves(3, 16))
    dense = fj.asarray(waves(64, 16))

    def stored(images, rows, rate):
        x = fj.nn.relu(fj.nn.conv2d(images, filters)).reshape((images.shape[0], 64))
        x = fj.sin(x @ fj.tanh(dense) / 8) + fj.take(table, rows, axis=0)
        last, _ = fj.scan(lambda carry, row: (carry * rate + row, None), fj.zeros(16), x)
        narrow = x.astype(fj.float16)
        q = fj.tile(x, (40, 1))[None, None]
        return {
            "last": last,
            "half": (narrow.T @ narrow).astype(fj.float32),
            "attended": fj.mean(fj.nn.attention(q, q, q), axis=2),
        }

    return fj.trace(stored, symbolic_axes={"images": {0: "batch"}, "rows": {0: "batch"}})


if __name__ == "__main__":
    make_function().compile(*inputs(2), target="cpu").save(sys.argv[1], TARGETS)
