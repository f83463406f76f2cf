"""Living beside PyTorch on the CPU: its threads, its floating-point mode, forks, and memory."""

import os
import subprocess
import sys
import weakref

import pytest
import torch

import fusejit as fj
from fusejit.torch._exchange import Exchange
from fusejit.torch._recycler import Recycler, allocate

pytestmark = pytest.mark.skipif(fj.default_device().is_cuda, reason="it needs the CPU target")

LARGE = 1 << 16

# In a process of its own, since it counts threads.
THREADS = """
import os, signal, torch
import fusejit as fj
from fusejit.torch._exchange import Exchange

def threads():
    return set(os.listdir("/proc/self/task"))

def step():
    return region([x])[0][-1].item() == 2

torch.set_num_threads(1)
x = torch.ones(1 << 22)
region = Exchange(lambda x: [x + x], [x], [x], x.device)
fj.configure(threads=1)
assert step()
alone = threads()
fj.configure(threads=3)
assert step() and threads() == alone, "it follows set_num_threads"

torch.set_num_threads(3)
before = threads()
assert step()
team = threads() - before
assert len(team) == 2
x + x
assert step() and threads() == before | team, "its threads are PyTorch's"

if os.fork() == 0:
    signal.alarm(60)
    os._exit(0 if step() else 1)
assert os.wait()[1] == 0, "a forked child does without OpenMP"
"""


def test_threads():
    environment = {**os.environ, "OMP_NUM_THREADS": "1"}
    subprocess.run([sys.executable, "-c", THREADS], env=environment, check=True)


def test_the_floating_point_mode_stays_as_found():
    tiny = torch.full((1 << 20,), 1e-40)
    bits = tiny.view(torch.int32)[0].item()
    region = Exchange(lambda x: [x + x], [tiny], [tiny], tiny.device)
    torch.set_flush_denormal(True)
    try:
        assert region([tiny])[0].view(torch.int32).unique().tolist() == [2 * bits]
        assert (tiny[:4] + tiny[:4]).view(torch.int32).tolist() == [0] * 4
    finally:
        torch.set_flush_denormal(False)


def large():
    return allocate((LARGE,), (1,), torch.float32)


def test_memory_serves_again_once_it_is_dropped():
    first = large().fill_(7)
    identity = first.untyped_storage()._cdata
    del first
    again = [large() for _ in range(8)]
    (same,) = [each for each in again if each.untyped_storage()._cdata == identity]
    assert same[-1] == 7


@pytest.mark.parametrize(
    "hold",
    [
        lambda x: x[5:],
        torch.Tensor.detach,
        torch.Tensor.numpy,
        torch.Tensor.untyped_storage,
        torch.Tensor.__dlpack__,
        lambda x: x.requires_grad_().sin().grad_fn,
    ],
)
def test_memory_that_anything_holds_does_not(hold):
    x = large()
    address, _holder = x.data_ptr(), hold(x)
    del x
    assert address not in [each.data_ptr() for each in [large() for _ in range(16)]]


def test_release_memory_frees_it():
    storage = weakref.ref(large().untyped_storage())
    assert storage() is not None
    fj.release_memory()
    assert storage() is None


def test_idle_memory_is_bounded():
    recycler = Recycler()
    for size in range(1000, 1100):
        recycler.take(size)
    assert sum(block.bytes for each in recycler._blocks.values() for block in each) <= 2 * 1100
