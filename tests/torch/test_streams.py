"""Regions on the host's CUDA stream. The simulated GPU runs only what a wait depends on, so work on
a wrong stream always shows."""

import ctypes as c

import mirror
import pytest
import torch

import fusejit as fj
from fusejit.torch import _hosts
from fusejit.torch._exchange import Exchange

pytestmark = pytest.mark.skipif(not fj.default_device().is_cuda, reason="it needs the CUDA target")

NOT_READY, GLOBAL_CAPTURE = 600, 0


class PatientHost(mirror.MirrorHost):
    """Like PyTorch, it leaves the results on the device."""

    run = _hosts.CudaHost.run


@pytest.fixture
def host(gpu, monkeypatch):
    patient = PatientHost(gpu)
    monkeypatch.setattr(_hosts, "host_for", lambda device: patient)
    with gpu.current():
        yield patient
        gpu.free_twins()


@pytest.fixture
def simulator(gpu):
    if not hasattr(gpu.driver, "fusejit_sim_fail"):
        pytest.skip("only the simulated GPU holds work back")


def read(gpu, tensor):
    gpu.copy(tensor, to_device=False)
    gpu.call("cuStreamSynchronize", gpu.stream)
    return tensor.tolist()


def region_of(formula, *examples, **options):
    return Exchange(formula, examples, formula(*examples), torch.device("cuda", 0), **options)


def test_a_call_joins_the_stream_and_does_not_wait(gpu, host, simulator):
    x = torch.arange(4.0)
    region = region_of(lambda x: [x * 2], x)
    read(gpu, region([x])[0])
    (y,) = region(region([x]))
    assert gpu.driver.cuStreamQuery(c.c_void_p(gpu.stream)) == NOT_READY
    assert read(gpu, y) == [0, 4, 8, 12]


def test_a_wrong_stream_would_be_noticed(gpu, host, simulator, monkeypatch):
    x = torch.arange(4.0)
    region = region_of(lambda x: [x * 2], x)
    monkeypatch.setattr(host, "current_stream", lambda: (0, False))
    (y,) = region([x])
    gpu.call("cuStreamSynchronize", 0)
    assert "never" in mirror.take_faults()[0]
    assert read(gpu, y) != [0, 2, 4, 6]


def test_the_default_stream_serves(gpu, host, monkeypatch):
    x = torch.arange(4.0)
    monkeypatch.setattr(gpu, "stream", 0)
    assert read(gpu, region_of(lambda x: [x * 2], x)([x])[0]) == [0, 2, 4, 6]


def test_the_host_may_capture_a_step(gpu, host, monkeypatch):
    """With a temporary, a matmul, an index check and a write in place."""
    w, rows = torch.eye(4) * 2, torch.tensor([1, 0, 3, 2])
    body = lambda w, rows: [w @ fj.take(w, rows, axis=0) / 2]  # noqa: E731
    region = Exchange(body, [w, rows], [w], torch.device("cuda", 0), writes={0: 0})
    expected = w.clone()
    region([w, rows])

    gpu.call("cuStreamBeginCapture_v2", gpu.stream, GLOBAL_CAPTURE)
    monkeypatch.setattr(gpu, "is_captured", True)
    region([w, rows])
    graph = c.c_void_p()
    gpu.call("cuStreamEndCapture", gpu.stream, c.addressof(graph))
    executable = gpu.make("cuGraphInstantiateWithFlags", graph.value, 0)
    for _ in range(2):
        gpu.call("cuGraphLaunch", executable, gpu.stream)
    for _ in range(3):
        expected = expected @ expected[rows] / 2
    assert read(gpu, w) == expected.tolist()
    gpu.call("cuGraphExecDestroy", executable)
    gpu.call("cuGraphDestroy", graph.value)


def test_steps_that_become_our_own_graph_stay_on_the_stream(gpu, host):
    x, w = torch.ones(2, 2), torch.eye(2)
    region = region_of(lambda x, w: [x @ w @ w + 1], x, w, writes={0: 0})
    for _ in range(20):
        region([x, w])
    assert read(gpu, x) == [[21, 21], [21, 21]]


def test_pytorchs_cache_is_emptied_when_memory_runs_out(gpu, host, simulator, monkeypatch):
    def fail_allocations(count):
        gpu.driver.fusejit_sim_fail(0, c.c_int64(1), c.c_int64(count))

    x = torch.eye(2) * 2
    region = region_of(lambda x: [x @ x @ x], x, writes={0: 0})
    assert read(gpu, region([x])[0]) == [[8, 0], [0, 8]]
    fj.release_memory()
    fail_allocations(100)
    with pytest.raises(fj.Error, match="out of memory"):
        region([x])
    monkeypatch.setattr(torch.cuda, "empty_cache", lambda: fail_allocations(0))
    assert read(gpu, region([x])[0]) == [[512, 0], [0, 512]]


def test_a_number_on_the_cpu_joins_tensors_on_the_gpu(gpu, host):
    x, step = torch.arange(3.0), torch.tensor(2.5, dtype=torch.float64)
    dtypes = []

    def body(x, step):
        dtypes.append(step.dtype)
        return [fj.astype(x * step, fj.float32)]

    region = Exchange(body, [x, step], [x], torch.device("cuda", 0))
    assert read(gpu, region([x, step])[0]) == [0, 2.5, 5]
    assert read(gpu, region([x, step * 2])[0]) == [0, 5, 10]
    assert dtypes == [fj.float64]
