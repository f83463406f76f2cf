"""The runtime as MinGW builds it, under Wine."""

import os
import re

import pytest
from cases import CASES
from checks import (
    check_case,
    check_errors,
    check_refuses,
    check_stored_file,
    chosen_among,
    save_square,
)
from machines import HERE, Machine, build_runner, command, install_runtime

import fusejit as fj


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("windows")
    install_runtime("windows-x86-64", folder)
    return folder


@pytest.fixture(scope="module")
def wine(prefix, tmp_path_factory):
    own = {
        "WINEPREFIX": str(tmp_path_factory.mktemp("wine")),
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe,winedbg.exe=d",
        "LC_ALL": "C.UTF-8",
    }
    runner = prefix / "bin" / "runner.exe"
    build_runner("x86_64-w64-mingw32-gcc-posix", prefix / "include", prefix / "lib", runner)
    # The services outlive each program, and must not inherit the pipes that a test reads out.
    quiet = {"env": {**os.environ, **own}, "shell": True}
    command("wineserver --persistent >/dev/null 2>&1 && wineboot >/dev/null 2>&1", **quiet)
    yield Machine(["wine"], runner, own)
    command("wineserver --kill", **quiet)  # that of this prefix alone


# The lowest level calls the C library for most functions, and the third has the wide registers.
@pytest.mark.parametrize("target", ["windows-x86-64", "windows-x86-64-v3"])
@pytest.mark.parametrize("name", CASES)
def test_results_agree_with_native_ones(name, target, wine, tmp_path):
    check_case(name, wine, target, tmp_path)


def test_a_large_frame_is_probed():
    """Wine maps a whole stack at once, so running cannot show this."""
    case = CASES["large_frames"]()
    program = fj.trace(case.function).compile(*case.inputs, target="windows-x86-64-v3")
    assembly = program.dump("assembly")
    assert (
        max(map(int, re.findall(r"movl\s+\$(\d+), %eax\s+callq\s+___chkstk_ms", assembly))) > 48000
    )
    assert all(int(size) < 4096 for size in re.findall(r"subq\s+\$(\d+), %rsp", assembly))


def test_a_version_1_file_still_runs(wine, tmp_path):
    check_stored_file(wine, tmp_path)


def test_errors_name_their_cause(wine, tmp_path):
    check_errors(wine, "windows-x86-64", tmp_path)


def test_it_takes_only_code_for_windows(wine, tmp_path):
    targets = ("x86-64-v3", "windows-x86-64", "windows-x86-64-v2", "aarch64")
    assert chosen_among(wine, tmp_path, *targets) == "windows-x86-64-v2"
    check_refuses(wine, tmp_path, "x86-64", "it is for Linux, and this is Windows")


def test_cuda_is_looked_for_by_its_name_there(wine, tmp_path):
    if os.environ["FUSEJIT_HAS_CUDA"] == "ON":
        check_refuses(wine, tmp_path, "sm_90", r"nvcuda\.dll: Module not found", device="cuda")
    else:
        check_refuses(wine, tmp_path, "windows-x86-64", "for the CPU only", device="cuda")


def test_the_dll_needs_only_the_system_and_exports_only_the_api(prefix):
    dll = prefix / "bin" / "fusejit_runtime.dll"
    tables = command("llvm-readobj-22", "--coff-imports", "--coff-exports", dll)
    names = set(re.findall(r"^  Name: (\S+)", tables, re.MULTILINE))
    listed = (prefix / "lib" / "fusejit_runtime.def").read_text().split()[3:]
    assert "fusejit_run" in listed
    assert names == {"KERNEL32.dll", "msvcrt.dll", "api-ms-win-core-synch-l1-2-0.dll", *listed}
    assert dll.stat().st_size <= 2_000_000


def test_a_program_for_msvc_links_with_it(prefix, wine, tmp_path):
    imports, user = tmp_path / "fusejit_runtime.lib", prefix / "bin" / "msvc_user.exe"
    listing = prefix / "lib" / "fusejit_runtime.def"
    command("lld-link-22", f"/def:{listing}", "/machine:x64", f"/out:{imports}")
    command(
        *("clang-22", "--target=x86_64-pc-windows-msvc", "-ffreestanding", "-O1", "-c"),
        *("-I", prefix / "include", HERE / "msvc_user.c", "-o", tmp_path / "user.obj"),
    )
    options = ("/entry:start", "/subsystem:console", "/nodefaultlib", f"/out:{user}")
    command("lld-link-22", "user.obj", imports.name, *options, cwd=tmp_path)
    save_square(tmp_path, "windows-x86-64")
    assert wine.start(user, tmp_path).returncode == 3 * 3 + 4 * 4
