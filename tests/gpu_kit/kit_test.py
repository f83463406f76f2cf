"""kit_test.py SIMULATED_DRIVER CUDA_LIBRARIES PROGRAM...

Packs the kit, unpacks it in an empty folder, and runs it on the simulated GPU with a cleared
environment.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path
from typing import Any

DRIVER, CUDA_LIBRARIES, *PROGRAMS = sys.argv[1:]
RUN_ALL = "FUSEJIT_TEST_ALL" in os.environ

# The folder's name has a space, as a user's may.
TEMPORARY = tempfile.TemporaryDirectory(prefix="gpu kit ")
ROOT = Path(TEMPORARY.name).resolve()
PACK = Path(__file__).with_name("pack.sh")
ARCHIVE = ROOT / "kit.tar.gz"
KIT = ROOT / "empty" / "fusejit-gpu-kit"
ENVIRONMENT = {"PATH": "/usr/bin:/bin", "LD_LIBRARY_PATH": f"{ROOT / 'driver'}:{CUDA_LIBRARIES}"}


def setUpModule() -> None:
    unittest.addModuleCleanup(TEMPORARY.cleanup)
    subprocess.run([PACK, ARCHIVE, *PROGRAMS], check=True)
    KIT.parent.mkdir()
    subprocess.run(["tar", "-xf", ARCHIVE, "-C", KIT.parent], check=True)
    (ROOT / "driver").mkdir()
    shutil.copy(DRIVER, ROOT / "driver")
    for name in ("libcublasLt.so.13", "libnccl.so.2"):
        (ROOT / "driver" / name).symlink_to(Path(DRIVER).name)


def run_kit(kit: Path, *options: str, **variables: str) -> tuple[int, Any]:
    command = [str(kit / "run.sh"), *options, "result.json"]
    status = subprocess.run(command, cwd=ROOT, env=ENVIRONMENT | variables, check=False).returncode
    result = ROOT / "result.json"
    report = json.loads(result.read_text())
    result.unlink()
    return status, report


def output_of(*command: str | Path, **variables: str) -> str:
    return subprocess.check_output(command, cwd=KIT, env=ENVIRONMENT | variables, text=True)


class Archive(unittest.TestCase):
    def test_is_under_40_mb(self) -> None:
        self.assertLess(ARCHIVE.stat().st_size, 40_000_000)

    def test_is_refused_if_larger(self) -> None:
        program, archive = ROOT / "large", ROOT / "large.tar.gz"
        program.write_bytes(Path("/bin/true").read_bytes() + os.urandom(40_000_000))
        program.chmod(0o755)
        packed = subprocess.run([PACK, archive, program], capture_output=True, text=True)
        self.assertEqual((packed.returncode, archive.exists()), (1, False))
        self.assertIn("must have under 40000000", packed.stderr)

    def test_programs_load_only_the_kits_libraries_and_nvidias(self) -> None:
        programs = [*KIT.glob("bin/*"), *KIT.glob("tests/*")]
        self.assertEqual(len(programs), sum(not each.endswith(".so") for each in PROGRAMS))
        for program in programs:
            # A host's library path must not displace the kit's C library.
            path = f"{ENVIRONMENT['LD_LIBRARY_PATH']}:/usr/lib/x86_64-linux-gnu"
            loaded = output_of(program, LD_TRACE_LOADED_OBJECTS="1", LD_LIBRARY_PATH=path)
            self.assertNotRegex(loaded, "LLVM|MLIR|not found")
            self.assertIn("\tlib/ld-linux-x86-64.so.2", loaded)
            self.assertIn("libc.so.6 => ", loaded)
            for name, file in re.findall(r"(\S+) => (.*) \(0x", loaded):
                if not re.match("lib(cuda|nvrtc|cublas)", name):
                    self.assertEqual(Path(file).resolve().parent, KIT / "lib", program)

    def test_says_when_pytorch_is_missing(self) -> None:
        answer = json.loads(output_of(sys.executable, "-BS", "torch_checks.py"))
        self.assertEqual(answer["status"], "absent")
        self.assertIn("PyTorch is not installed", answer["reason"])

    def test_has_licences_but_no_driver(self) -> None:
        for name in ["libc6", "libstdc++6", "llvm-22-dev", "common-licenses/LGPL-2.1", "SOURCES"]:
            self.assertGreater((KIT / "licenses" / name).stat().st_size, 0)
        self.assertEqual(list(KIT.rglob("libcuda*")), [])


class SimulatedRun(unittest.TestCase):
    status: int
    report: Any

    @classmethod
    def setUpClass(cls) -> None:
        cls.status, cls.report = run_kit(KIT, "--seconds=3000" if RUN_ALL else "--quick")

    def test_passes(self) -> None:
        self.assertEqual(self.report["failures"], [], json.dumps(self.report["tests"], indent=2))
        self.assertEqual((self.status, self.report["status"]), (0, "ok"))

    def test_says_what_it_ran_on(self) -> None:
        self.assertIn("SIMULATED", self.report["notice"])
        self.assertIs(self.report["device"]["simulated"], True)
        self.assertEqual(self.report["device"]["name"], "fusejit simulated GPU")
        self.assertEqual(self.report["device"]["driver"], "CUDA 13.0")
        self.assertRegex(self.report["commit"], "^([0-9a-f]{40}|unknown)")

    def test_holds_no_speeds(self) -> None:
        self.assertNotRegex(json.dumps(self.report), r'(_ms|_us|per_s|seconds|median|ratio)":')

    def test_runs_every_test_program(self) -> None:
        programs = {Path(program).name for program in PROGRAMS if program.endswith("_test")}
        expected = {"api_test", "numerics_test", "layers_test", "cuda_driver_test"}
        self.assertLessEqual(expected, programs)
        self.assertEqual(set(self.report["tests"]), programs | {"training_test without graphs"})
        for summary in self.report["tests"].values():
            self.assertGreater(summary["passed"], 0)

    def test_accounts_for_every_workload(self) -> None:
        workloads = self.report["benchmarks"]
        self.assertEqual(list(workloads), output_of("bin/fusejit", "bench", "--list").split())
        self.assertEqual(workloads["poly_tiny"]["bench"]["launches"], 1)
        self.assertEqual(workloads["poly"]["status"], "needs hardware")
        self.assertEqual(self.report["peers"]["formulas"]["status"], "ok")

    def test_runs_two_ranks(self) -> None:
        self.assertEqual(self.report["ranks"], {"status": "ok", "ranks": 2})

    def test_leaves_pytorch_to_hardware(self) -> None:
        self.assertEqual(self.report["torch"]["status"], "needs hardware")

    def test_probes_find_what_the_simulator_does(self) -> None:
        probes = self.report["probes"]
        self.assertLessEqual(probes["approx_f32"]["rcp.approx.f32"]["max_ulp"], 0.501)
        self.assertAlmostEqual(probes["approx_f32"]["ex2.approx.f32"]["max_ulp"], 1, places=2)
        self.assertIs(probes["approx_f64"]["rcp.approx.ftz.f64"]["reads_only_upper_word"], True)
        self.assertEqual(probes["nan_to_integer"]["unlike_the_simulator"], [])
        for mode, thread, is_allowed in [
            ("global", "other_thread", False),
            ("thread_local", "same_thread", False),
            ("thread_local", "other_thread", True),
            ("relaxed", "same_thread", True),
        ]:
            answer = probes[f"capture_{mode}"][thread]["allocate"]["call"]
            self.assertEqual(answer == "CUDA_SUCCESS", is_allowed, (mode, thread))
        self.assertGreater(probes["pageable_upload"]["synchronous_upload"]["4 KiB"]["stale"], 0)
        self.assertGreater(probes["legacy_stream"]["legacy_then_non_blocking"]["stale"], 0)
        timed = ["launch_latency", "graph_update", "copy_bandwidth"]
        for name in ["cublaslt_algorithms", "message_passing", *timed]:
            self.assertEqual(probes[name]["status"], "needs hardware")
            self.assertIn("simulated", probes[name]["reason"])


class Failures(unittest.TestCase):
    def test_no_gpu_is_a_failure(self) -> None:
        status, report = run_kit(KIT, FUSEJIT_SIM_DEVICES="")
        self.assertEqual((status, report["status"]), (1, "failed"))
        self.assertIn("CUDA_ERROR_NO_DEVICE", report["device"]["output"])
        self.assertNotIn("tests", report)

    def test_each_fault_is_recorded_and_the_rest_still_runs(self) -> None:
        kit = ROOT / "broken"
        shutil.copytree(KIT, kit, ignore=shutil.ignore_patterns("*_test", "kit_probe", "fusejit"))
        device = output_of("bin/kit_probe", "--device").strip()
        failing = {"testsuites": [{"name": "A", "testsuite": [{"name": "B", "failures": [{}]}]}]}
        scripts = {
            "bin/kit_probe": f"""case $1 in
                --device) echo '{device}' ;;
                --list) echo '{{"status": "ok", "names": ["crashes", "works"]}}' ;;
                crashes) kill -KILL $$ ;;
                works) echo '{{"status": "ok"}}' ;;
                esac""",
            "bin/fusejit": "echo new_workload",
            "tests/failing_test": f"echo '{json.dumps(failing)}' >\"${{1#*json:}}\"; exit 1",
            "tests/hanging_test": "sleep 100",
            "tests/silent_test": "",
        }
        for name, text in scripts.items():
            (kit / name).write_text(f"#!/bin/sh\n{text}\n")
            (kit / name).chmod(0o755)

        start = time.monotonic()
        status, report = run_kit(kit, "--quick", "--jobs=3", "--seconds=14")
        self.assertLess(time.monotonic() - start, 60)
        self.assertEqual((status, report["probes"]["works"]["status"]), (1, "ok"))
        self.assertEqual(
            report["failures"],
            [
                "probes/crashes: killed: Killed",
                "tests/failing_test/failed/A.B: ",
                "tests/hanging_test/failed/shard 0 of hanging_test: timed out",
                "tests/silent_test/failed/shard 0 of silent_test: wrote no report",
                "peers/formulas: peers/formulas.py lacks new_workload",
            ],
        )


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
