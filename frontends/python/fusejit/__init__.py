"""A tracing graph compiler and fusion JIT, with the names of the Array API.

import fusejit as fj

f = fj.trace(lambda x: x + x * x + x * x * x)
print(f(fj.arange(4.0)), f.report())
"""

# The lists of names are packed by hand.
# ruff: noqa: I001, RUF022
# fmt: off

from importlib import import_module as _import_module
from math import e, inf, nan, pi
from typing import TYPE_CHECKING as _TYPE_CHECKING

from . import _core, _dtypes, _numpy, _tensor, nn, random
from ._checkpoint import (
    load_checkpoint,
    load_checkpoint_metadata,
    load_safetensors,
    save_checkpoint,
)
from ._core import (
    DType, Device, Dim, Error, Profiler, Program, Report, Spec, Tensor, asarray, bfloat16, bool,
    float16, float32, float64, from_dlpack, int16, int32, int64, int8, uint16, uint32, uint64,
    uint8,
)
from ._creation import (
    arange, empty, empty_like, eye, full, full_like, linspace, load_npy, meshgrid, ones, ones_like,
    save_npy, tril, triu, zeros, zeros_like,
)
from ._dtypes import astype, can_cast, finfo, iinfo, isdtype, result_type
from ._elementwise import (
    abs, acos, acosh, add, asin, asinh, atan, atan2, atanh, bitwise_and, bitwise_invert,
    bitwise_left_shift, bitwise_or, bitwise_right_shift, bitwise_xor, ceil, clip, copysign, cos,
    cosh, divide, equal, erf, exp, expm1, floor, floor_divide, greater, greater_equal, hypot,
    isfinite, isinf, isnan, less, less_equal, log, log10, log1p, log2, logaddexp, logical_and,
    logical_not, logical_or, logical_xor, maximum, minimum, multiply, negative, nextafter,
    not_equal, positive, pow, reciprocal, remainder, round, rsqrt, sign, signbit, sin, sinh, sqrt,
    square, subtract, tan, tanh, trunc, where,
)
from ._export import LoadedProgram, load
from ._manipulation import (
    broadcast_arrays, broadcast_to, concat, expand_dims, flip, matrix_transpose, moveaxis, one_hot,
    pad, permute_dims, repeat, reshape, roll, scatter, scatter_add, split, squeeze, stack, take,
    take_along_axis, tile, unstack,
)
from ._reductions import (
    all, any, argmax, argmin, count_nonzero, cumulative_sum, einsum, matmul, max, mean, min, prod,
    std, sum, tensordot, var, vecdot,
)
from ._settings import StreamScope, configure, default_device, release_memory
from ._trace import Function, trace
from ._transforms import (
    cast_floats, grad, scan, stop_gradient, tree_leaves, tree_map, value_and_grad,
)

newaxis = None
__version__ = _core.__version__
__array_api_version__ = _tensor.ARRAY_API_VERSION
__array_namespace_info__ = _dtypes.NamespaceInfo
_unpickle = _numpy._unpickle

_tensor.add_methods()

if _TYPE_CHECKING:
    from . import data, distributed, metrics, onnx, optim
    from . import torch as torch  # not in __all__, since it needs PyTorch
else:

    def __getattr__(name: str) -> object:
        """These modules load on first use, which keeps the import quick."""
        if name in ("data", "distributed", "metrics", "onnx", "optim", "torch"):
            return _import_module(f".{name}", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__all__ = [
    "DType", "Device", "Dim", "Error", "Function", "LoadedProgram", "Profiler", "Program", "Report",
    "Spec", "StreamScope", "Tensor", "abs", "acos", "acosh", "add", "all", "any", "arange",
    "argmax", "argmin", "asarray", "asin", "asinh", "astype", "atan", "atan2", "atanh", "bfloat16",
    "bitwise_and", "bitwise_invert", "bitwise_left_shift", "bitwise_or", "bitwise_right_shift",
    "bitwise_xor", "bool", "broadcast_arrays", "broadcast_to", "can_cast", "cast_floats", "ceil",
    "clip", "concat", "configure", "copysign", "cos", "cosh", "count_nonzero", "cumulative_sum",
    "data", "default_device", "distributed", "divide", "e", "einsum", "empty", "empty_like",
    "equal", "erf", "exp", "expand_dims", "expm1", "eye", "finfo", "flip", "float16", "float32",
    "float64", "floor", "floor_divide", "from_dlpack", "full", "full_like", "grad", "greater",
    "greater_equal", "hypot", "iinfo", "inf", "int16", "int32", "int64", "int8", "isdtype",
    "isfinite", "isinf", "isnan", "less", "less_equal", "linspace", "load", "load_checkpoint",
    "load_checkpoint_metadata", "load_npy", "load_safetensors", "log", "log10", "log1p", "log2",
    "logaddexp", "logical_and", "logical_not", "logical_or", "logical_xor", "matmul",
    "matrix_transpose", "max", "maximum", "mean", "meshgrid", "metrics", "min", "minimum",
    "moveaxis", "multiply", "nan", "negative", "newaxis", "nextafter", "nn", "not_equal", "one_hot",
    "ones", "ones_like", "onnx", "optim", "pad", "permute_dims", "pi", "positive", "pow", "prod",
    "random", "reciprocal", "release_memory", "remainder", "repeat", "reshape", "result_type",
    "roll", "round", "rsqrt", "save_checkpoint", "save_npy", "scan", "scatter", "scatter_add",
    "sign", "signbit", "sin", "sinh", "split", "sqrt", "square", "squeeze", "stack", "std",
    "stop_gradient", "subtract", "sum", "take", "take_along_axis", "tan", "tanh", "tensordot",
    "tile", "trace", "tree_leaves", "tree_map", "tril", "triu", "trunc", "uint16", "uint32",
    "uint64", "uint8", "unstack", "value_and_grad", "var", "vecdot", "where", "zeros", "zeros_like",
]
