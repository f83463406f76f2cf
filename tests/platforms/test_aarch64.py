"""The runtime as g++ builds it for AArch64, under qemu-user."""

import pytest
from cases import CASES
from checks import check_case, check_errors, check_refuses, check_stored_file, chosen_among
from machines import Machine, build_runner, install_runtime


@pytest.fixture(scope="module")
def qemu(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("aarch64")
    install_runtime("aarch64", prefix)
    runner = prefix / "runner"
    build_runner("aarch64-linux-gnu-gcc", prefix / "include", prefix / "lib", runner)
    # This model has Armv8.0 and no more.
    return Machine(["qemu-aarch64", "-cpu", "cortex-a53", "-L", "/usr/aarch64-linux-gnu"], runner)


@pytest.mark.parametrize("name", CASES)
def test_results_agree_with_native_ones(name, qemu, tmp_path):
    check_case(name, qemu, "aarch64", tmp_path)


def test_a_version_1_file_still_runs(qemu, tmp_path):
    check_stored_file(qemu, tmp_path)


def test_errors_name_their_cause(qemu, tmp_path):
    check_errors(qemu, "aarch64", tmp_path)


def test_it_takes_only_code_for_aarch64(qemu, tmp_path):
    assert chosen_among(qemu, tmp_path, "x86-64-v3", "linux-aarch64") == "aarch64"
    check_refuses(qemu, tmp_path, "x86-64", "it is for x86-64, and this processor is AArch64")
