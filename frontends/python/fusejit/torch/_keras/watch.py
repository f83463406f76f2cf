"""Notices when a Python value that a recorded step may have read is no longer the same."""

import functools
import random
import sys
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from itertools import chain
from operator import is_
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import keras
import numpy as np
import torch

# What Keras and PyTorch keep about a layer that no step's result depends on.
_BOOKKEEPING = frozenset(
    """_auto_config _called _losses _loss_ids _tracker _torch_params _inbound_nodes
    _outbound_nodes _nodes _nodes_by_depth _operations_by_depth _build_shapes_dict _parent_path
    _call_signature _call_context_args _call_has_context_arg call_signature_parameters
    _state_dict_hooks _state_dict_pre_hooks _load_state_dict_pre_hooks _load_state_dict_post_hooks
    _non_persistent_buffers_set _forward_hooks_with_kwargs _forward_hooks_always_called
    _forward_pre_hooks_with_kwargs""".split()  # noqa: SIM905
)
_MODEL_BOOKKEEPING = _BOOKKEEPING | frozenset(
    """history stop_training stop_evaluating stop_predicting steps_per_execution train_function
    test_function predict_function _eval_epoch_iterator _initial_epoch _compile_config _jit_compile
    _compiled_trainable_state""".split()  # noqa: SIM905
)
_VALUES = (bool, int, float, complex, str, bytes, type(None), np.generic)
_ABSENT = object()


@functools.cache
def _is_library(module: str) -> bool:
    """Whether the module is an installed one, whose functions and classes we take as fixed."""
    package = module.partition(".")[0]
    path = getattr(sys.modules.get(module), "__file__", None) or ""
    known = package in sys.stdlib_module_names or package in ("fusejit", "keras", "numpy", "torch")
    return module != "__main__" and (known or "-packages" in path)


def _is_opaque(kind: type) -> bool:
    """Whether the insides of such an object are no settings: those of a logger or a file, say."""
    package = kind.__module__.partition(".")[0]
    is_standard = package in sys.stdlib_module_names and not kind.__name__.endswith("Namespace")
    return is_standard or package == "fusejit" or issubclass(kind, torch.Tensor)


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _same(old: Any, new: Any) -> bool:
    return old is new or (type(old) is type(new) and isinstance(old, _VALUES) and old == new)


def _cell_value(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return _ABSENT


def _entries(container: Any, ignored: frozenset[str]) -> dict[Any, Any]:
    pairs = container.items() if isinstance(container, dict) else enumerate(container)
    return {key: value for key, value in pairs if key not in ignored}


def _path(path: str, key: Any, ignored: frozenset[str]) -> str:
    if ignored:  # as only attributes are
        return f"{path}.{key}"
    return f"{path}[{key!r}]" if isinstance(key, _VALUES) else f"{path}[...]"


class Watch:
    """A snapshot of what can be reached from the model: attributes, containers, NumPy arrays, and
    the globals and closures of the user's own code. Tensors count by identity."""

    def __init__(self, model: Any, step: Any, largest_array: int = 0) -> None:
        self.objects: dict[int, Any] = {}  # all that was reached, by id
        self._largest_array = max(largest_array, 1 << 16)
        self._containers: list[tuple[str, Any, frozenset[str], dict[Any, Any]]] = []
        self._probes: list[tuple[str, Callable[[], Any], Any]] = []
        self._pending: deque[tuple[str, Any]] = deque([("model", model), ("step", step)])
        for setting in (keras.config.epsilon, keras.config.floatx):
            self.probe(f"keras.config.{setting.__name__}()", setting)
        while self._pending:
            path, value = self._pending.popleft()
            if not isinstance(value, _VALUES) and id(value) not in self.objects:
                self.objects[id(value)] = value
                self._visit(path, value)
        # Live views, so that the usual check is one pass at the speed of C.
        self._views = [c.values() if isinstance(c, dict) else c for _, c, _, _ in self._containers]
        self._refresh()

    def probe(self, path: str, read: Callable[[], Any]) -> None:
        """Also watches what `read` returns."""
        value = read()
        self._probes.append((path, read, value))
        self._pending.append((path, value))

    def change(self) -> str | None:
        """The name of something that has changed, if anything has."""
        for path, read, value in self._probes:
            if not _same(value, read()):
                return path
        if list(map(len, self._views)) == self._lengths and all(
            map(is_, chain.from_iterable(self._views), self._values)
        ):
            return None
        for path, container, ignored, old in self._containers:
            new = _entries(container, ignored)
            for key in chain(old, new):
                if not _same(old.get(key, _ABSENT), new.get(key, _ABSENT)):
                    return _path(path, key, ignored)
        self._refresh()
        return None

    def _refresh(self) -> None:
        self._lengths = list(map(len, self._views))
        self._values = list(chain.from_iterable(self._views))

    def _visit(self, path: str, value: Any) -> None:
        if isinstance(value, dict | list | set | deque):
            self._visit_container(path, value, frozenset())
        elif isinstance(value, tuple | frozenset):
            self._pending.extend((f"{path}[{i}]", each) for i, each in enumerate(value))
        elif isinstance(value, np.ndarray):
            if value.size <= self._largest_array:
                self.probe(path, value.tobytes)
        elif isinstance(value, np.random.Generator):
            self.probe(path, lambda: repr(value.bit_generator.state))
        elif isinstance(value, np.random.RandomState):
            self.probe(path, lambda: repr(value.get_state()))
        elif isinstance(value, random.Random):
            self.probe(path, lambda: hash(value.getstate()))
        elif isinstance(value, FunctionType):
            self._visit_function(value)
        elif isinstance(value, type):
            for kind in value.__mro__:
                if not _is_library(kind.__module__):
                    names = [n for n in vars(kind) if n == "__call__" or not n.startswith("__")]
                    self._probe_names(f"{kind.__name__}.", vars(kind), names)
        elif isinstance(
            value, MethodType | functools.partial | property | staticmethod | classmethod
        ):
            for part in ("__self__", "__func__", "func", "args", "keywords", "fget"):
                self._pending.append((path, getattr(value, part, None)))
        elif not _is_opaque(type(value)) and hasattr(value, "__dict__"):
            attributes = vars(value)
            is_layer = isinstance(value, torch.nn.Module) and path != "model"
            name = attributes.get("name", path) if is_layer else path
            is_model = isinstance(value, keras.Model)
            self._visit_container(
                name, attributes, _MODEL_BOOKKEEPING if is_model else _BOOKKEEPING
            )
            self._pending.append((path, type(value)))

    def _visit_container(self, path: str, container: Any, ignored: frozenset[str]) -> None:
        entries = _entries(container, ignored)
        self._containers.append((path, container, ignored, entries))
        for key, value in entries.items():
            if not isinstance(value, _VALUES):
                self._pending.append((_path(path, key, ignored), value))

    def _visit_function(self, function: FunctionType) -> None:
        self._pending.append((function.__name__, getattr(function, "__wrapped__", None)))
        if _is_library(function.__globals__.get("__name__", "")):
            return
        code = function.__code__
        self._pending.append((function.__name__, (function.__defaults__, function.__kwdefaults__)))
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            self.probe(name, functools.partial(_cell_value, cell))
        names = set(_names(code))
        self._probe_names("", function.__globals__, names)
        for name in names:
            module = function.__globals__.get(name)
            if isinstance(module, ModuleType) and not _is_library(module.__name__):
                self._probe_names(f"{name}.", vars(module), names)

    def _probe_names(self, prefix: str, scope: Mapping[str, Any], names: Any) -> None:
        for name in names:
            if name in scope:
                self.probe(prefix + name, functools.partial(scope.get, name))
