"""Stands in for a model's `train_step`, `test_step` or `predict_step`."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.utils._python_dispatch import _get_current_dispatch_mode_stack
from torch.utils._pytree import tree_flatten

import fusejit as fj

from .._lower import lower
from .._options import options_from
from .._records import note_fallback, note_recompilation
from .program import NotCompilable, Program, Recording
from .recorder import Recorder

# So many kinds of batch, and so many programs for each, compile as soon as they are met. Others
# wait until plain Keras has spent on them what compiling would cost.
_PROMPT_SIGNATURES = 8
_PROMPT_PROGRAMS = 4
_KEPT_PROGRAMS = 8

_STATIC = (bool, int, float, str, type(None))


@dataclass
class _Variants:
    """The programs for one kind of batch, the latest used first."""

    programs: list[Program] = field(default_factory=list)
    recordings: int = 0  # since a program last ran for as long as it took to compile
    # Since the latest recording.
    plain_seconds: float = 0.0
    compiled_seconds: float = 0.0


def _describe(leaf: Any) -> Any:
    if isinstance(leaf, torch.Tensor):
        return tuple(leaf.shape), leaf.dtype, leaf.stride(), leaf.device
    return type(leaf), leaf


class Step:
    def __init__(self, model: Any, name: str, plain: Callable[[Any], Any], options: Any) -> None:
        self.plain = plain
        self._model = model
        self._is_training = name == "train_step"
        self._name = f"{model.name}.{name}"
        self._options = options
        self._strict = options_from(options).strict
        self._forget()

    def _forget(self) -> None:
        self._optimizer = getattr(self._model, "optimizer", None)
        self._variants: dict[Any, _Variants] = {}
        self._compile_seconds = 0.0
        self._refusal: str | None = None
        self._had_side_effect = False

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def __call__(self, data: Any) -> Any:
        modes = _get_current_dispatch_mode_stack()
        if any(isinstance(each, Recorder) for each in modes):  # as part of another model's step
            return self.plain(data)
        if getattr(self._model, "optimizer", None) is not self._optimizer:
            self._forget()
        leaves, structure = tree_flatten(data)
        if reason := self._refusal or self._obstacle(leaves, modes):
            self._fall_back(reason)
            return self.plain(data)

        batch = [each for each in leaves if isinstance(each, torch.Tensor)]
        signature = (structure, *map(_describe, leaves))
        variants = self._variants.setdefault(signature, _Variants())
        reason = "the batch's shapes or dtypes are new"
        for position, program in enumerate(variants.programs):
            if changed := program.change():
                reason = reason if position else f"{changed} has changed"
                continue
            reason = "Python read another value from a tensor"
            start = time.perf_counter()
            held, result = program.run(batch)
            if held:
                variants.compiled_seconds += time.perf_counter() - start
                variants.programs.insert(0, variants.programs.pop(position))
                return result

        if variants.compiled_seconds > self._compile_seconds:
            variants.recordings = 1
        if self._strict or self._is_worth_compiling(variants):
            if self._compile_seconds:
                note_recompilation(self._name, reason)
            return self._record(variants, data, batch)
        self._fall_back("it has compiled many times, and waits for a case to recur")
        start = time.perf_counter()
        result = self.plain(data)
        variants.plain_seconds += time.perf_counter() - start
        return result

    def _obstacle(self, leaves: list[Any], modes: list[Any]) -> str | None:
        """Why this call cannot be compiled, whatever the step does."""
        if self._model.run_eagerly:
            return "the model has run_eagerly=True"
        if modes:
            return f"it runs under a {type(modes[0]).__name__}"
        if torch.distributed.is_available() and torch.distributed.is_initialized():
            return "torch.distributed is in use"
        if torch.is_autocast_enabled("cpu") or torch.is_autocast_enabled("cuda"):
            return "it runs under torch.autocast, and not by a dtype policy of Keras"
        if torch.is_grad_enabled() != self._is_training:
            return f"it is called with gradients {'off' if self._is_training else 'on'}"
        for each in leaves:
            if type(each) is not torch.Tensor and not isinstance(each, _STATIC):
                return f"the batch holds a {type(each).__name__}"
            if type(each) is torch.Tensor and (each.requires_grad or each.layout != torch.strided):
                return "the batch holds a sparse tensor, or one that requires gradients"
        return None

    def _is_worth_compiling(self, variants: _Variants) -> bool:
        compiled = sum(bool(each.recordings) for each in self._variants.values())
        excess = variants.recordings - _PROMPT_PROGRAMS
        if excess < 0 and (variants.recordings or compiled < _PROMPT_SIGNATURES):
            return True
        return variants.plain_seconds >= self._compile_seconds * 2 ** max(excess, 0)

    def _record(self, variants: _Variants, data: Any, batch: list[Any]) -> Any:
        start = time.perf_counter()
        recording = Recording(self._model, self.plain, data)
        refusal, side_effect = recording.recorder.refusal, recording.side_effect
        is_building = side_effect and not self._had_side_effect
        self._had_side_effect = bool(side_effect)
        if is_building:
            note_fallback(self._name, f"once, for {side_effect}")
            return recording.result
        if reason := refusal or side_effect:
            if self._strict:
                recording.undo()
            self._give_up(reason)
            return recording.result

        # The step is taken again, so that a seed gives the same masks on a first step as on any.
        program = Program(recording, self._compile)
        recording.undo()
        del recording
        try:
            held, result = program.run(batch)
        except NotCompilable as error:
            self._give_up(str(error))
            return self.plain(data)
        variants.programs[:] = [program, *variants.programs[: _KEPT_PROGRAMS - 1]]
        variants.recordings += 1
        variants.plain_seconds = variants.compiled_seconds = 0.0
        self._compile_seconds = time.perf_counter() - start
        if held:
            return result
        note_fallback(self._name, "once, for a condition came out otherwise than when recorded")
        return self.plain(data)

    def _compile(self, module: Any, inputs: list[Any]) -> Callable[..., Any]:
        return lower(module, *inputs, name=self._name, **self._options)

    def _give_up(self, reason: str) -> None:
        self._fall_back(reason)
        self._refusal = reason

    def _fall_back(self, reason: str) -> None:
        if self._strict:
            raise fj.Error(f"{self._name} cannot be compiled, and strict is set: {reason}")
        note_fallback(self._name, reason)
