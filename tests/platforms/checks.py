"""What must hold on every platform."""

import re
import runpy
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from cases import CASES, Case
from machines import ROOT, Machine, RefusalError

import fusejit as fj

CANNOT_READ, UNSUPPORTED_MACHINE, INDEX_OUT_OF_RANGE = 2, 5, 6
STORED = ROOT / "tests" / "python" / "stored"
SQUARE_INPUT = np.array([3, 4], np.int32)


def assert_agrees(got: Any, wanted: Any, case: Case) -> None:
    if wanted.dtype.kind != "f":
        np.testing.assert_array_equal(got, wanted)
    elif case.error:
        np.testing.assert_allclose(got, wanted, rtol=0, atol=case.error * np.abs(wanted).max())
    else:
        # A NaN's bits are unspecified. The others count in ulps, and a wrong sign is far off.
        np.testing.assert_array_equal(np.isnan(got), np.isnan(wanted))
        numbers = ~np.isnan(wanted)
        a, b = (x[numbers].view(f"u{x.itemsize}") for x in (got, wanted))
        far = np.maximum(a, b) - np.minimum(a, b) > case.ulps
        assert not far.any(), f"{got[numbers][far]} for {wanted[numbers][far]}"


def check_case(name: str, machine: Machine, target: str, folder: Path) -> None:
    """Exports for the target, runs there, and compares with what this machine computes."""
    case = CASES[name]()
    function = fj.trace(case.function, symbolic_axes=case.symbolic_axes or {})
    inputs = case.inputs
    for _ in range(case.steps):
        results = function(*inputs)
        inputs = (*results[: case.carried], *inputs[case.carried :])
    file = folder / "modèle 模型"
    function.save(file, targets=[target])

    carried = len(fj.tree_leaves(case.inputs[: case.carried]))
    reply = machine.run(file, fj.tree_leaves(case.inputs), steps=case.steps, carried=carried)
    wanted = [np.asarray(leaf) for leaf in fj.tree_leaves(results)]
    assert reply.target == target
    assert reply.shapes == [each.shape for each in wanted]
    for data, each in zip(reply.data, wanted, strict=True):
        assert_agrees(np.frombuffer(data, each.dtype).reshape(each.shape), each, case)


def save_square(folder: Path, *targets: str) -> Path:
    file = folder / "program"
    fj.trace(lambda x: x * x).compile(SQUARE_INPUT).save(file, targets=list(targets))
    return file


def chosen_among(machine: Machine, folder: Path, *targets: str) -> str:
    reply = machine.run(save_square(folder, *targets), [SQUARE_INPUT])
    assert np.frombuffer(reply.data[0], np.int32).tolist() == [9, 16]
    return reply.target


def check_refuses(
    machine: Machine, folder: Path, target: str, why: str, device: str = "cpu"
) -> None:
    with pytest.raises(RefusalError, match=why) as refusal:
        machine.run(save_square(folder, target), device=device)
    assert refusal.value.status == UNSUPPORTED_MACHINE


def check_stored_file(machine: Machine, folder: Path) -> None:
    file = Path(shutil.copy(STORED / "version_1.fjx", folder))
    stored = runpy.run_path(str(STORED / "programs.py"))
    inputs = stored["inputs"](3)
    wanted = stored["make_function"]()(*inputs)
    for data, (name, each) in zip(machine.run(file, inputs).data, wanted.items(), strict=True):
        got = np.frombuffer(data, np.float32).reshape(each.shape)
        np.testing.assert_allclose(got, each, atol=4e-3 if name == "half" else 1e-5)


def check_errors(machine: Machine, target: str, folder: Path) -> None:
    file, table = folder / "take", np.ones(4, np.float32)
    take = fj.trace(lambda x, i: fj.take(x, i)).compile(table, np.array([0, 1]))
    take.save(file, targets=[target])
    with pytest.raises(RefusalError, match=f"index {2**40} is out of range") as refusal:
        machine.run(file, [table, np.array([1, 2**40])])
    assert refusal.value.status == INDEX_OUT_OF_RANGE

    (folder / "dossier").mkdir()
    for name, why in [
        ("absent 模型", "(No such file|File not found)"),
        ("dossier", "it is a folder"),
    ]:
        with pytest.raises(RefusalError, match=f"{re.escape(name)}: {why}") as refusal:
            machine.run(folder / name)
        assert refusal.value.status == CANNOT_READ
