"""One recorded step: how it is recorded, and how it runs again."""

import random
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import reduce
from typing import Any

import keras
import numpy as np
import torch
from torch.fx import GraphModule
from torch.utils._pytree import tree_flatten, tree_leaves, tree_map_only

import fusejit as fj

from . import draws, stages
from .calls import Calls
from .recorder import Recorder, aten, tensors_in
from .watch import Watch

Compile = Callable[[Any, list[Any]], Callable[..., Any]]

_PLAIN_DATA = (bool, int, float, str, type(None), keras.Variable)


class NotCompilable(Exception):  # noqa: N818
    """PyTorch cannot trace a recorded graph. Nothing has been written."""


@contextmanager
def _tracing() -> Iterator[None]:
    try:
        yield
    except fj.Error:
        raise
    except Exception as error:
        first_line = str(error).partition("\n")[0]
        raise NotCompilable(
            f"tracing it fails with {type(error).__name__}: {first_line}"
        ) from error


@contextmanager
def _portable_nadam(objects: Iterable[Any]) -> Iterator[None]:
    """Keras's Nadam for torch computes in NumPy. Its public base class does the same in ops."""
    portable = keras.optimizers.Nadam
    kinds = [
        (each, type(each))
        for each in objects
        if isinstance(each, portable) and type(each).__module__.startswith("keras.")
    ]
    try:
        for each, _ in kinds:
            each.__class__ = portable
        yield
    finally:
        for each, kind in kinds:
            each.__class__ = kind


def _global_seed_generator() -> Any:
    """What `keras.random` uses for `seed=None`, which `set_random_seed` replaces."""
    state = getattr(keras.src.backend.common, "global_state", None)
    return state and state.get_global_attribute("global_seed_generator")


def _host_random_state() -> tuple[Any, ...]:
    _, key, *position = np.random.get_state()
    return random.getstate(), key.tobytes(), position


class Recording:
    """Takes one step in plain Keras, and keeps all that a `Program` needs to repeat it."""

    def __init__(self, model: Any, step: Callable[[Any], Any], data: Any) -> None:
        # Each gets an identity of its own, for the input may also be the target.
        data = tree_map_only(torch.Tensor, torch.Tensor.detach, data)
        self._model = model
        self.batch = tensors_in(data)
        self.recorder = Recorder(self.batch)
        self.calls = Calls(self.recorder)
        before, host_random = Watch(model, step), _host_random_state()
        self.old_gradients = {each: each.grad for each in model.parameters()}
        with _portable_nadam(before.objects.values()), self.recorder, self.calls:
            self.result = step(data)

        # What the step did to Python's state. A first step may build some, and no later one.
        self.side_effect = None
        if changed := before.change():
            self.side_effect = f"it changes {changed}, which is no Keras variable"
        elif _host_random_state() != host_random:
            self.side_effect = "it draws from Python's or NumPy's random generator"

        largest = max((each.numel() for each in self.recorder.constants.values()), default=0)
        self.watch = Watch(model, step, largest)
        self._check()

    def undo(self) -> None:
        self.recorder.undo()
        # Else `model.losses` would keep this batch's for ever.
        getattr(self._model, "_clear_losses", lambda: None)()
        for tensor in self.recorder.inputs:
            if tensor.is_leaf and tensor.requires_grad:
                tensor.grad = self.old_gradients.get(tensor)

    def _check(self) -> None:
        recorder = self.recorder
        for each in tree_leaves(self.result):
            if torch.is_tensor(each):
                recorder.node_of(each)
            elif not isinstance(each, _PLAIN_DATA):
                recorder.refuse(f"it returns a {type(each).__name__}")
        recorder.finish()
        known = {*self.watch.objects, *map(id, self.batch)}
        inputs = set(map(id, recorder.inputs))
        if (generator := _global_seed_generator()) and id(generator.state.value) in inputs:
            self.watch.probe("Keras's global seed generator", _global_seed_generator)
            known.add(id(generator.state.value))
        if any(id(each) in inputs for each in self.old_gradients.values()):
            recorder.refuse("it carries gradients over from one step to the next")
        if any(recorder.overwrites(each) and id(each) not in known for each in recorder.inputs):
            recorder.refuse("it writes to a tensor that the model does not hold")


class Program:
    """A recording, compiled. It takes the batch's tensors, and updates the variables in place."""

    def __init__(self, recording: Recording, compile: Compile) -> None:
        recorder = recording.recorder
        self.watch = recording.watch
        self._compile = compile
        self._state = recorder.inputs[len(recording.batch) :]
        self._requires_grad = [each.requires_grad for each in self._state]
        self._without_gradient = list(recording.calls.not_cleared.values())
        leaves, self._structure = tree_flatten(recording.result)
        self._leaves = [... if torch.is_tensor(each) else each for each in leaves]
        changed = [
            each
            for each in self._state
            if each.is_leaf and each.grad is not recording.old_gradients.get(each)
        ]
        self._with_gradient = [each for each in changed if each.grad is not None]
        # One that had none before and has none now may still have been cleared.
        self._cleared = [
            each
            for each in self._state
            if each.requires_grad and id(each) in recording.calls.looked_at and each.grad is None
        ]

        results = tensors_in(leaves)
        outputs = [recorder.node_of(x) for x in (*results, *(x.grad for x in self._with_gradient))]
        if recorder.assumptions:
            outputs.insert(0, _verdict(recorder))
        recorder.graph.output(outputs)
        self._modules = [GraphModule(recorder.constants, recorder.graph)]
        self._has_assumptions = bool(recorder.assumptions)
        self._stages: list[Callable[..., Any]] = []

    def change(self) -> str | None:
        """What is no longer as it was recorded, if anything."""
        if [each.requires_grad for each in self._state] != self._requires_grad:
            return "a tensor's requires_grad"
        if any(each.grad is not None for each in self._without_gradient):
            return "a gradient that the step does not clear"
        return self.watch.change()

    @torch.no_grad()  # type: ignore[untyped-decorator]
    def run(self, batch: list[Any]) -> tuple[bool, Any]:
        """Whether the assumptions held, and the result. If they did not, nothing has happened."""
        inputs = batch + self._state
        if self._has_assumptions:
            if len(self._modules) == 1:
                with _tracing():
                    self._modules = list(stages.split(self._modules[0], inputs))
            generators = draws.GlobalGenerators()
            has_run = bool(self._stages)
            try:
                holds, *handed = self._stage(0, inputs)
            except (IndexError, RuntimeError, fj.Error):
                # A false assumption may lead to a bad index. Any other error recurs in Keras.
                if not has_run:
                    raise
                holds = False
            if not holds:
                generators.restore()
                return False, None
            inputs += handed
        outputs = iter(self._stage(len(self._modules) - 1, inputs))
        leaves = [next(outputs) if each is ... else each for each in self._leaves]
        for tensor, gradient in zip(self._with_gradient, outputs, strict=True):
            tensor.grad = gradient
        for tensor in self._cleared:
            tensor.grad = None
        return True, self._structure.unflatten(leaves)

    def _stage(self, index: int, inputs: list[Any]) -> Any:
        if index == len(self._stages):
            with _tracing():
                self._stages.append(self._compile(self._modules[index], inputs))
        return self._stages[index](*inputs)


def _verdict(recorder: Recorder) -> Any:
    """A node that tells whether all that Python read has the value that it had."""
    call = recorder.graph.call_function
    checks = [
        call(aten.all.default, (call(aten.eq.Tensor, (node, recorder.constant(value))),))
        for node, value in recorder.assumptions
    ]
    return reduce(lambda a, b: call(aten.logical_and.default, (a, b)), checks)
