"""With FUSEJIT_DEVICE=cuda the tests' tensors stay on the CPU, and their regions run on the GPU."""

import os
import warnings
from pathlib import Path

import mirror
import pytest
import torch

import fusejit as fj
from fusejit.torch import _hosts

IS_ON_CUDA = os.environ.get("FUSEJIT_DEVICE", "cpu").startswith("cuda")
os.environ["NUMBA_DISABLE_CUDA"] = "1"  # PyTorch's table of ops would have it probe the driver


def keep_pytorch_off_the_simulator(folder):
    # PyTorch has loaded the real cuBLASLt under the name of the simulated one.
    os.environ["FUSEJIT_CUBLASLT"] = f"{folder}/libcublasLt.so.13"
    # It looks for a GPU once, by calls that the simulator lacks and counts as faults.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        assert not torch.cuda.is_available()
    mirror.take_faults()
    del os.environ["LD_LIBRARY_PATH"]  # so the processes that tests start have no GPU


for folder in os.environ.get("LD_LIBRARY_PATH", "").split(":"):
    if Path(folder).name == "sim":
        keep_pytorch_off_the_simulator(folder)
        break


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Tests and the processes that they start neither read nor fill the user's cache."""
    folder = tmp_path_factory.mktemp("cache")
    os.environ["FUSEJIT_CACHE_DIR"] = str(folder)
    fj.configure(cache_dir=folder)


@pytest.fixture(scope="session", autouse=True)
def gpu():
    """None on the CPU."""
    if not IS_ON_CUDA:
        yield None
        return
    stand_in, real_host = mirror.Gpu(), _hosts.host_for

    def host_for(device):
        return mirror.MirrorHost(stand_in) if device.type == "cpu" else real_host(device)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_hosts, "host_for", host_for)
        yield stand_in
    stand_in.close()


@pytest.fixture(autouse=True)
def fresh_start():
    torch.manual_seed(0)
    yield
    torch.compiler.reset()
