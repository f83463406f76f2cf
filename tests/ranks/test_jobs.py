"""Whole jobs under Open MPI: the LeNet example, and how a job ends when a rank goes wrong."""

import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

import fusejit as fj

ROOT = Path(__file__).parents[2]
LENET = os.environ["FUSEJIT_LENET"]
ON_CUDA = os.environ["FUSEJIT_DEVICE"] == "cuda"
PROLOGUE = """
import os, signal, sys, time
import fusejit as fj
from fusejit.distributed import all_reduce, broadcast, init, rank, shard
"""


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("FUSEJIT_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


def launch(ranks, *command, **environment):
    """A hang fails the test."""
    words = [ROOT / "tests/mpirun.sh", ranks, *command] if ranks > 1 else command
    return subprocess.run(
        list(map(str, words)),
        env={**os.environ, **environment},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=900 if ON_CUDA else 120,
    )


def run(script, ranks=2, start="init()\n", **environment):
    Path("job.py").write_text(PROLOGUE + start + textwrap.dedent(script))
    return launch(ranks, sys.executable, "job.py", **environment)


def succeeded(job):
    assert job.returncode == 0, job.stdout
    return job.stdout


def failed(job):
    assert job.returncode != 0, job.stdout
    return job.stdout


def write_digits(rows):
    for stem, count in (("train", rows), ("t10k", 2)):
        subprocess.check_call(
            [sys.executable, ROOT / "tests/lit/tools/digits.py", stem, str(count)]
        )


def test_lenet_on_two_ranks_matches_one_process_at_the_doubled_batch():
    # The last batch has one row, so the second rank's part of it is empty.
    rows, batch, epochs = (3, 1, 1) if ON_CUDA else (65, 16, 2)
    write_digits(rows)
    two = succeeded(launch(2, LENET, ".", epochs, batch, "two"))
    one = succeeded(launch(1, LENET, ".", epochs, 2 * batch, "one"))
    losses = [[float(x) for x in re.findall(r"loss (\S+),", output)] for output in (one, two)]
    assert len(losses[0]) == epochs
    assert losses[1] == pytest.approx(losses[0], rel=1e-4)
    wanted, got = (fj.load_safetensors(name, device="cpu") for name in ("one", "two"))
    for name, values in wanted.items():
        # Adam turns a gradient that is all rounding into a whole step, so the rare ones may differ.
        error = np.abs(np.asarray(got[name]) - np.asarray(values))
        assert np.quantile(error, 0.99) <= 1e-4 * np.abs(np.asarray(values)).max(), name


TRAINING = """
    data = fj.random.normal(fj.random.key(0), (16, 3))
    loader = fj.data.Loader(data, 2, shuffle=True, shard=shard())
    gradient = fj.grad(lambda w, x: fj.mean((x @ w - 1) ** 2))
    step = fj.trace(lambda w, x: w - 0.1 * all_reduce(gradient(w, x), "mean"))
    state = {"w": fj.zeros(3), "epoch": fj.asarray(0)}
    path = os.environ["CHECKPOINT"]
    if rank() == 0 and os.path.exists(path):
        state = fj.load_checkpoint(path, state)
    state = broadcast(state)
    for epoch in range(int(state["epoch"]), 3):
        for number, x in enumerate(loader.epoch(epoch)):
            if (rank(), epoch, number) == (1, 1, 2) and "DIES" in os.environ:
                os.kill(os.getpid(), signal.SIGKILL)
            state = {"w": step(state["w"], x), "epoch": fj.asarray(epoch + 1)}
        if rank() == 0:
            fj.save_checkpoint(path, state)
            print("saved", epoch, flush=True)
    print("cache:", step.report().to_json().count('"disk"'))
"""


def test_a_killed_rank_ends_the_job_and_it_resumes_from_its_checkpoint():
    output = failed(run(TRAINING, CHECKPOINT="resumed", DIES="1"))
    assert re.search(r"rank 1 .* signal 9", output)
    assert re.findall(r"saved (\d)", output) == ["0"]
    output = succeeded(run(TRAINING, CHECKPOINT="resumed"))
    assert re.findall(r"saved (\d)", output) == ["1", "2"]
    assert output.count("cache: 1") == 2  # both find the step that the first job compiled
    succeeded(run(TRAINING, CHECKPOINT="straight"))
    assert Path("resumed").read_bytes() == Path("straight").read_bytes()


def test_ranks_share_their_cache_entries():
    succeeded(run("fj.trace(lambda x: all_reduce(x * 2))(fj.asarray([rank() + 0.5])).wait()"))
    assert len(list(Path("cache/plans").iterdir())) == 1


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (
            "x = fj.ones(4)",
            "rank 0 has all_reduce_sum of f32[3], but rank 1 has all_reduce_sum of f32[4]",
        ),
        ("sys.exit(0)", "rank 0 has all_reduce_sum of f32[3], but rank 1 has ended"),
        ("raise ValueError('out of data')", "ValueError: out of data"),
    ],
)
def test_a_rank_that_goes_wrong_ends_the_job_with_a_message(mistake, message):
    script = f"""
        x = all_reduce(fj.ones(3))
        if rank() == 1:
            {mistake}
        all_reduce(x).wait()
    """
    assert message in failed(run(script))


def test_a_rank_that_is_stuck_ends_the_job_in_time():
    script = """
        if rank() == 1:
            time.sleep(600)
        all_reduce(fj.ones(1))
    """
    assert "has not answered for 2 s" in failed(run(script, FUSEJIT_RANK_TIMEOUT="2"))


def test_a_bad_index_in_a_joint_step_ends_the_job():
    script = """
        f = fj.trace(lambda x, i: all_reduce(fj.take(all_reduce(x), i)))
        for _ in range(2):
            f(fj.ones(3), fj.asarray([5 * rank()])).wait()
    """
    assert "index 5 is out of range" in failed(run(script))


def test_a_rank_may_end_long_before_another():
    assert "late" in succeeded(
        run(
            "all_reduce(1.0)\nif rank() == 0: time.sleep(2); print('late')",
            FUSEJIT_RANK_TIMEOUT="60",
        )
    )


def test_a_bool_travels_and_other_static_values_must_agree():
    script = """
        assert all_reduce(rank() == 1, "max")
        for tree in ("name", {"x": fj.ones(1), "flag": rank() == 0}):
            try:
                broadcast(tree)
            except fj.Error as error:
                print(error)
    """
    output = succeeded(run(script))
    assert output.count("holds only static values") == output.count("the ranks disagree") == 2


def test_without_init_only_gpus_clash():
    job = run("print('sum', float(all_reduce(fj.ones(()))))", start="")
    assert "a GPU of its own" in failed(job) if ON_CUDA else succeeded(job).count("sum 2.0") == 2


def test_mpi_is_loaded_only_under_its_launcher():
    script = "print(float(all_reduce(fj.ones(()))), 'libmpi' in open('/proc/self/maps').read())"
    assert succeeded(run(script, 1, FUSEJIT_MPI="absent")) == "1.0 False\n"
    assert "Open MPI is missing" in failed(run(script, FUSEJIT_MPI="absent"))
    assert "works with no other MPI" in failed(run(script, 1, PMI_SIZE="2"))
