"""`fusejit.torch.report()`."""

import json
import time

import torch
from graph_checks import compiled, line_of

from fusejit.torch import _records, report, reset_report
from fusejit.torch._lower import lower


def spectrum(x):
    scaled = x.tanh()
    return torch.fft.rfft(scaled).real * 2


def test_it_has_times_graphs_fallbacks_and_reasons():
    own = compiled(spectrum, strict=False)
    start = time.perf_counter()
    for length in (8, 8, 8, 12):
        own(torch.randn(length))
    elapsed_ms = (time.perf_counter() - start) * 1e3

    made = report()
    assert list(made.phases_ms) == ["dynamo", "aot_autograd", "fusejit"]
    assert all(ms > 0 for ms in made.phases_ms.values())
    assert 0 < made.step_ms < made.compile_ms < elapsed_ms
    assert [(each.name, each.calls) for each in made.graphs] == [("spectrum", 3), ("spectrum", 1)]
    first = made.fallbacks[0]
    assert (first.op, first.count) == ("aten._fft_r2c.default", 3)
    assert first.source == line_of(spectrum, "rfft")
    (reason,) = made.recompile_reasons
    assert reason.startswith("spectrum: ")
    assert "expected 8, actual 12" in reason
    assert line_of(spectrum, "tanh").rpartition("/")[2] in made.graphs[0].regions[0].explain()

    for text in (first.op, first.reason, first.source, reason):
        assert text in str(made)
    fields = json.loads(made.to_json())
    assert fields["compilations"] == 4
    assert fields["graphs"][0]["regions"][0]["launches"] == 1
    assert fields["fallbacks"][0]["source"] == first.source


def test_backward_kernels_cite_the_forward_line():
    def fn(x):
        return x.sin()

    compiled(fn)(torch.ones(2, requires_grad=True)).sum().backward()
    assert [graph.kind for graph in report().graphs] == ["forward", "backward"]
    assert line_of(fn, "sin").rpartition("/")[2] in report().graphs[1].regions[0].explain()


def test_a_region_that_compiles_again_says_why():
    reset_report()
    own = lower(torch.sin, torch.ones(4, 4))
    own(torch.ones(4, 4)), own(torch.ones(4, 8)[:, ::2])
    assert report().compilations == 2
    assert len(report().recompile_reasons) == 1


def test_after_a_reset_a_graph_comes_back_when_it_runs():
    own = compiled(spectrum, strict=False)
    own(torch.ones(8))
    reset_report()
    assert (report().graphs, report().compile_ms) == ([], 0)
    own(torch.ones(8))
    assert (report().graphs[0].calls, report().fallbacks[0].count) == (1, 1)
    assert report().compilations == 0


def test_its_memory_is_bounded():
    reset_report()
    for number in range(1000):
        graph = _records.GraphRecord("graph", "inference")
        graph.note_call(0.0)
        _records.note_fallback(str(number), "why")
        _records.note_recompilation("graph", "why")
    made = report()
    assert len(made.graphs) == len(made.fallbacks) == len(made.recompile_reasons) == 256
