"""Verdicts, tables and the chart, from made-up results."""

import re
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

from compare.catalog import WORKLOADS
from compare.markdown import with_section
from compare.publish import publish
from compare.results import Json, branch, figure, load, merge_workload
from compare.targets import break_even_steps, verdicts

# The ms of a step, a cold start and a warm one.
TIMES = {
    "fusejit": (1, 100, 5),
    "torch_eager": (3, 10, 10),
    "torch_compile": (4, 9000, 3000),
    "jax": (2, 400, 100),
}
KEYS = ("step_ms", "cold_ms", "warm_ms")


def record_of(*sides: str) -> Json:
    record: Json = {"sides": {}, "ratios": {}}
    for side in sides:
        for key, ms, ours in zip(KEYS, TIMES[side], TIMES["fusejit"], strict=True):
            branch(record, "sides", side)[key] = figure([0.9 * ms, ms, 1.1 * ms])
            if side != "fusejit":
                branch(record, "ratios", "fusejit", side)[key] = figure([ms / ours])
    return record


def words(record: Json) -> dict[str, str]:
    return {key: x.word for key, x in verdicts(WORKLOADS["mnist_mlp"], "cpu", record).items()}


class Verdicts(unittest.TestCase):
    def test_follow_the_fastest_peer_and_jaxs_starts(self) -> None:
        record = record_of(*TIMES)
        wanted = {"speed, Python": "met", "cold, Python": "**missed**", "warm, Python": "met"}
        self.assertEqual(words(record), wanted)
        record["ratios"]["fusejit"]["torch_compile"]["step_ms"] = figure([1.5])
        self.assertEqual(words(record)["speed, Python"], "**missed**")

    def test_are_open_until_every_peer_has_run(self) -> None:
        record = record_of("fusejit", "jax")
        self.assertEqual(words(record)["speed, Python"], "open")
        merge_workload(record, record_of("fusejit", "torch_eager", "torch_compile"))
        self.assertEqual(words(record)["speed, Python"], "met")

    def test_forget_a_side_that_fails_until_it_works_again(self) -> None:
        record = record_of(*TIMES)
        merge_workload(record, {"sides": {"fusejit": {"failure": "it is wrong"}}})
        self.assertEqual(words(record), {})
        merge_workload(record, record_of(*TIMES))
        self.assertNotIn("failure", record["sides"]["fusejit"])

    def test_break_even(self) -> None:
        steps = [break_even_steps(record_of(*TIMES), side) for side in TIMES]
        self.assertEqual(steps, [45, float("inf"), float("inf"), 390])


class Files(unittest.TestCase):
    def test_are_made_from_the_results(self) -> None:
        record = record_of(*TIMES)
        record["sides"]["jax"]["cold_ms"]["date"] = "2001-02-03 04:05"
        machine = {"device": "cpu", "workloads": {"mnist_mlp": record}}
        results = {"version": 1, "machines": {"A & B": machine}}
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            stale = with_section("Before\n", "workloads", "stale\n") + "After\n"
            (folder / "performance.md").write_text(stale)
            for _ in range(2):
                publish(results, folder)
            self.assertEqual(load(folder / "performance.json"), results)
            page = (folder / "performance.md").read_text()
            chart = ElementTree.parse(folder / "performance.svg")

        self.assertRegex(page, re.compile(r"\ABefore\n.*\nAfter\n\Z", re.DOTALL))
        self.assertNotIn("stale", page)
        self.assertIn("On **A & B**, from 2001-02-03 to ", page)
        self.assertEqual(page.count("| batch 64 | 1 ±10% | 3 ±10% | 4 ±10% | 2 ±10% |"), 1)
        self.assertIn("| 4 (≥ 5) **missed** | 20 (≥ 10) met |", page)

        def last_height(colour: str) -> float:
            curve = chart.findall(f"{{*}}polyline[@stroke='{colour}']")[0]
            return -float(curve.attrib["points"].split(",")[-1])

        fusejit, jax, pytorch = map(last_height, ("#0072b2", "#009e73", "#e69f00"))
        self.assertTrue(fusejit < jax < pytorch, (fusejit, jax, pytorch))

    def test_that_are_not_results_are_left_alone(self) -> None:
        with tempfile.NamedTemporaryFile("w") as file:
            print('{"version": 2}', file=file, flush=True)
            with self.assertRaisesRegex(SystemExit, "does not hold results of version 1"):
                load(Path(file.name))
