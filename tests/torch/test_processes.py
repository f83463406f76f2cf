"""What needs a process of its own: a bare machine, two ranks, and the example."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "pytorch_training.py"

WITHOUT_TOOLS = f"""
import runpy, sys

sys.modules["triton"] = None
runpy.run_path({str(EXAMPLE)!r}, run_name="__main__")
"""

TWO_RANKS = """
import copy, torch, torch.distributed as dist, fusejit.torch
from torch import nn
from torch.distributed._functional_collectives import all_reduce

class Model(nn.Sequential):
    def forward(self, x):  # Dynamo starts only from the user's code
        return super().forward(x)

dist.init_process_group("gloo")
torch.manual_seed(0)
model = Model(nn.Linear(8, 600), nn.Tanh(), nn.Linear(600, 600), nn.Linear(600, 2))
alone = copy.deepcopy(model)
shared = nn.parallel.DistributedDataParallel(model, bucket_cap_mb=1)
own = torch.compile(shared, backend="fusejit", options={"strict": True})
for rows in (4, 4, 6, 5):
    x = torch.randn(2, rows, 8)
    for each, batch in ((own, x[dist.get_rank()]), (alone, x)):
        each(batch).square().mean().backward()
        optimizer = torch.optim.SGD(each.parameters(), 0.01)
        optimizer.step()
        optimizer.zero_grad()
    torch.testing.assert_close(model.state_dict(), alone.state_dict())
assert len(fusejit.torch.report().graphs) > 4  # Dynamo has cut the model at its buckets

total = torch.compile(lambda x: all_reduce(x * 2, "sum", dist.group.WORLD) + 1, backend="fusejit")
assert total(torch.full((2,), dist.get_rank() + 1.0)).tolist() == [7, 7]
assert "all_reduce" in fusejit.torch.report().fallbacks[0].op
print("rank done")
dist.destroy_process_group()
"""


@pytest.fixture(autouse=True)
def only_once(gpu):
    if gpu:
        pytest.skip("a new process has its tensors on the CPU, as in the CPU's run of these tests")


def run(*arguments, **environment):
    environment = {**os.environ, "OMP_NUM_THREADS": "1", **environment}
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_example_needs_no_compiler_and_no_triton(tmp_path):
    lines = run("-c", WITHOUT_TOOLS, PATH=str(tmp_path), CC="", CXX="").splitlines()
    losses = [
        float(line.split()[-1]) for line in lines if line.startswith("step") and "loss" in line
    ]
    assert losses[-1] < losses[0] / 10
    assert any("Adam.step" in line for line in lines)


def test_distributed_data_parallel_on_two_ranks(tmp_path):
    script = tmp_path / "ranks.py"
    script.write_text(TWO_RANKS)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    launcher = "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"
    output = run(*launcher, f"--master-port={port}", script, GLOO_SOCKET_IFNAME="lo")
    assert output.count("rank done") == 2
