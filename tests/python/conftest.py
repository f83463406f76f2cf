import importlib
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor

import pytest

import fusejit as fj


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Tests and the processes that they start neither read nor fill the user's cache."""
    folder = tmp_path_factory.mktemp("cache")
    os.environ["FUSEJIT_CACHE_DIR"] = str(folder)
    fj.configure(cache_dir=folder)


@pytest.fixture(scope="session")
def in_torch():
    """Calls a function of torch_twins.py, by name, in a process of its own.

    Here PyTorch would load the real cuBLASLt in place of the simulated one, and probe the driver.
    """
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as worker:
        with pytest.MonkeyPatch.context() as patch:
            patch.delenv("LD_LIBRARY_PATH", raising=False)
            worker.submit(os.getpid).result()
        yield lambda *args, **keywords: worker.submit(call_twin, *args, **keywords).result()


def call_twin(name, /, *args, **keywords):
    return getattr(importlib.import_module("torch_twins"), name)(*args, **keywords)
