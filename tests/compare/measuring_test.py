"""The comparison runs real workers, and refuses to time one that is wrong."""

import io
import json
import os
import shutil
import tempfile
import unittest
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from compare.__main__ import main, prepared
from compare.agreement import difference
from compare.process import SideError, Worker
from compare.sides import Setup
from compare.steady import measure_steady

RUN_ALL = "FUSEJIT_TEST_ALL" in os.environ
OURS = {"fusejit_cpp": ["plain"], "fusejit": ["plain"]}


class InFolder(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)

    def run_compare(self, *words: str) -> Any:
        errors = io.StringIO()
        with redirect_stdout(io.StringIO()), redirect_stderr(errors):
            main([*words, "--rounds=1", "--starts=1", "--device=cpu", f"--output={self.folder}"])
        self.assertNotIn("FAILED", errors.getvalue())
        return json.loads((self.folder / "performance.json").read_text())

    def records(self, *words: str) -> Any:
        [machine] = self.run_compare(*words)["machines"].values()
        return machine["workloads"]


class Runs(InFolder):
    def test_a_full_run_and_then_a_partial_one(self) -> None:
        first = self.records("poly_tiny", "--sides=fusejit,fusejit_cpp,jax")["poly_tiny"]
        for figures in first["sides"].values():
            self.assertLessEqual({"step_ms", "cold_ms", "warm_ms", "peak_mb"}, figures.keys())
            self.assertEqual(figures["checked_against"], "jax")
        self.assertEqual(first["sides"]["fusejit"]["launches"], 1)
        self.assertEqual(set(first["ratios"]["fusejit"]["jax"]), {"step_ms", "cold_ms", "warm_ms"})
        self.assertIn("`poly_tiny`", (self.folder / "performance.md").read_text())
        self.assertIn("poly_tiny", (self.folder / "performance.svg").read_text())

        later = self.records("poly_tiny", "mlp_prime", "--steady", "--sides=fusejit,unfused")
        self.assertEqual(later["poly_tiny"]["ratios"], first["ratios"])
        self.assertEqual(later["poly_tiny"]["sides"]["jax"], first["sides"]["jax"])
        self.assertEqual(set(later["mlp_prime"]["sides"]), {"fusejit", "unfused", "floor"})

    def test_the_formulas_are_the_command_lines(self) -> None:
        names = ["encoder", "deep_mlp", "lenet"]
        records = self.records(*names, "--steady", "--sides=fusejit,fusejit_cpp")
        for name in names:
            self.assertLess(records[name]["sides"]["fusejit"]["difference"], 1e-5, name)

    if os.environ.get("FUSEJIT_HAS_CUDA") == "1":

        def test_cuda_counts(self) -> None:
            counts = self.run_compare("cuda:poly_tiny")["cuda_counts"]["poly_tiny"]
            wanted = {"launches": 1, "most_blocks": 1, "kernels_that_fill": 0, "spilled_bytes": 0}
            wanted |= {"least_bytes": 64, "kernel_bytes": 64, "sector_efficiency": 1}
            self.assertEqual({key: counts[key] for key in wanted}, wanted)

    if RUN_ALL:

        def test_every_side_and_sharing(self) -> None:
            results = self.run_compare("lstm_cell", "mlp_prime", "sharing:mnist_mlp", "--steady")
            [machine] = results["machines"].values()
            others = {"unfused", "torch_eager", "torch_compile", "jax", "onnxruntime", "floor"}
            self.assertEqual(set(machine["workloads"]["lstm_cell"]["ratios"]["fusejit"]), others)
            self.assertIn("two_processes", machine["sharing"]["mnist_mlp"])


class WrongSides(InFolder):
    def measure_with_python_side(self, fault: Any) -> Any:
        """`fault` spoils a copy of the inputs, which only the Python side gets."""
        start = Setup.start

        def start_spoilt(setup: Setup, side: str, variant: str) -> Worker:
            if side != "fusejit":
                return start(setup, side, variant)
            shutil.copy(setup.folder / "input000.npy", self.folder)
            fault(self.folder / "input000.npy")
            output = "fusejit-plain-0.npy"
            (self.folder / output).symlink_to(setup.folder / output)
            return start(replace(setup, folder=self.folder), side, variant)

        with prepared("poly_tiny", "cpu") as setup, mock.patch.object(Setup, "start", start_spoilt):
            record = measure_steady(setup, OURS, 1, full=False)
        self.assertIn("step_ms", record["sides"]["fusejit_cpp"])
        self.assertNotIn("step_ms", record["sides"]["fusejit"])
        return record["sides"]["fusejit"]["failure"]

    def test_a_wrong_output_is_not_timed(self) -> None:
        failure = self.measure_with_python_side(lambda file: np.save(file, np.load(file) * 1.001))
        self.assertIn("its output is off by", failure)

    def test_a_crash_is_told_with_its_cause(self) -> None:
        self.assertIn("EOFError", self.measure_with_python_side(lambda file: file.write_text("")))

    def test_any_element_counts(self) -> None:
        right = np.zeros(100_003, np.float32)
        np.save(reference := self.folder / "right.npy", right)
        for wrong in (
            np.append(right[1:], np.float32(1e-3)),
            np.append(right[1:], np.float32("nan")),
            right[1:],
            right.astype(np.float64),
        ):
            np.save(self.folder / "wrong.npy", wrong)
            with self.assertRaises(SideError):
                difference(self.folder / "wrong.npy", reference, 1e-4)
        self.assertEqual(difference(reference, reference, 0), 0)
