"""This build's own runtime under qemu-user, on processors that have a level and no more."""

import pytest
from cases import CASES
from checks import check_case, check_refuses, chosen_among
from machines import BUILD, ROOT, Machine, build_runner

import fusejit as fj

LEVELS = ["x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"]
# qemu has no AVX-512, so its best model is of the third level.
MODELS = {"x86-64": "qemu64,-sse3,-cx16,-lahf-lm", "x86-64-v2": "Nehalem", "x86-64-v3": "max"}


@pytest.fixture(scope="module")
def qemu(tmp_path_factory):
    include = ROOT / "frontends" / "c" / "include"
    runner = build_runner("gcc", include, BUILD / "lib", tmp_path_factory.mktemp("x86") / "runner")
    return lambda model: Machine(["qemu-x86_64", "-cpu", model], runner)


@pytest.mark.parametrize("level", MODELS)
@pytest.mark.parametrize("name", CASES)
def test_results_agree_with_native_ones(name, level, qemu, tmp_path):
    check_case(name, qemu(MODELS[level]), level, tmp_path)


@pytest.mark.parametrize("level", MODELS)
def test_the_highest_level_that_runs_is_chosen(level, qemu, tmp_path):
    assert chosen_among(qemu(MODELS[level]), tmp_path, *LEVELS) == level


@pytest.mark.parametrize(
    ("model", "target", "why"),
    [
        ("qemu64", "x86-64-v2", "lacks SSSE3, SSE4 and POPCNT"),
        ("Nehalem", "x86-64-v3", "lacks AVX, AVX2, FMA, F16C, BMI, LZCNT and MOVBE"),
        ("max,-fma", "x86-64-v3", "lacks FMA"),
        ("max,-xsave", "x86-64-v3", "lacks AVX, AVX2, FMA and F16C"),
        ("max", "x86-64-v4", "lacks AVX-512"),
        ("max", "windows-x86-64", "it is for Windows, and this is Linux"),
        ("max", "aarch64", "it is for AArch64, and this processor is x86-64"),
    ],
)
def test_a_refusal_says_what_is_lacking(model, target, why, qemu, tmp_path):
    check_refuses(qemu(model), tmp_path, target, why)


@pytest.mark.parametrize("target", ["windows-x86-64", "aarch64"])
def test_a_program_for_elsewhere_does_not_run_in_the_compilers_process(target):
    x = fj.ones(3)
    with pytest.raises(fj.Error, match=f"code compiled for {target} cannot run here: it is for"):
        fj.trace(lambda x: -x).compile(x, target=target)(x)


@pytest.mark.parametrize("target", ["windows-aarch64", "windows-cpu", "linux-", "x86-64-v5"])
def test_an_unknown_target_is_refused(target):
    with pytest.raises(fj.Error, match=f"unknown target '{target}'"):
        fj.trace(lambda x: -x).compile(fj.ones(3), target=target)
