"""Checks torch.compile(backend="fusejit") against eager PyTorch on a real GPU.

Each line printed is a JSON merge patch to the result, as with the peers.
"""

import copy
import ctypes
import importlib
import json
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

torch: Any = None
CHECKS: dict[str, Callable[[str], None]] = {}
# The others also run on the CPU, in tests/torch.
NEED_CUDA = {"side_stream", "graph_capture"}


def check(function: Callable[[str], None]) -> Callable[[str], None]:
    CHECKS[function.__name__] = function
    return function


def compiled(function: Any) -> Any:
    return torch.compile(function, backend="fusejit", options={"strict": True})


def twin_models(device: str) -> tuple[Any, Any]:
    nn = torch.nn
    layers = nn.Embedding(11, 16), nn.LayerNorm(16), nn.Linear(16, 32), nn.GELU(), nn.Linear(32, 3)
    model = nn.Sequential(*layers).to(device)
    return model, copy.deepcopy(model)


def gradients(model: Any, tokens: Any) -> list[Any]:
    loss = model(tokens).square().mean()
    return [loss, *torch.autograd.grad(loss, list(model.parameters()))]


@check
def training(device: str) -> None:
    """The way back runs on autograd's own thread, and Adam counts its steps on the CPU."""
    ours, theirs = twin_models(device)
    optimizers = [torch.optim.Adam(each.parameters(), eps=1e-3) for each in (ours, theirs)]
    steps = [(compiled(ours), compiled(optimizers[0].step)), (theirs, optimizers[1].step)]
    for batch in 4, 4, 6, 9:
        tokens = torch.randint(11, (batch, 5), device=device)
        for model, step in steps:
            model.zero_grad()
            model(tokens).square().mean().backward()
            step()
    torch.testing.assert_close(list(ours.parameters()), list(theirs.parameters()))


@check
def bad_index(device: str) -> None:
    model = compiled(twin_models(device)[0])
    try:
        model(torch.full((2, 5), 11, device=device))
    except Exception as error:
        if "out of range" in str(error):
            return
        raise
    raise AssertionError("no error was raised")


@check
def side_stream(device: str) -> None:
    """The input is late, and its memory is reused at once: only the stream's order is right."""
    double = compiled(lambda x: x + x)
    double(torch.zeros(1 << 22, device=device))
    ours, theirs = twin_models(device)
    tokens = torch.randint(11, (4, 5), device=device)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        results = []
        for value in range(20):
            x = torch.zeros(1 << 22, device=device)
            torch.cuda._sleep(1_000_000)
            results.append(torch.stack(double(x.fill_(value)).aminmax()))
            del x
            torch.full((1 << 22,), -1.0, device=device)
        assert torch.stack(results).tolist() == [[2 * value] * 2 for value in range(20)]
        torch.testing.assert_close(gradients(compiled(ours), tokens), gradients(theirs, tokens))


@check
def graph_capture(device: str) -> None:
    ours, theirs = twin_models(device)
    model, tokens = compiled(ours), torch.zeros((4, 5), dtype=torch.int64, device=device)
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        for _ in range(3):
            gradients(model, tokens)
    with torch.cuda.graph(graph, stream=stream):
        results = gradients(model, tokens)
    for _ in range(3):
        tokens.random_(11)
        graph.replay()
        torch.testing.assert_close(results, gradients(theirs, tokens))


def load_packed_fusejit() -> None:
    """With the kit's libraries by name, since its C library must stay out of this Python."""
    kit = Path(__file__).resolve().parent
    sys.path.append(str(kit / "python"))
    for name in "zstd", "fmt", "fusejit":
        for library in kit.glob(f"lib/lib{name}.so*"):
            ctypes.CDLL(str(library))
    importlib.import_module("fusejit")


def what_is_missing() -> str:
    global torch
    try:
        torch = importlib.import_module("torch")
    except ImportError as error:
        return f"PyTorch is not installed for python3: {error}"
    if not torch.cuda.is_available():
        return f"PyTorch {torch.__version__} finds no GPU"
    if not hasattr(torch.Tensor, "__dlpack_c_exchange_api__"):
        return f"PyTorch {torch.__version__} is too old for fusejit"
    try:
        load_packed_fusejit()
    except (ImportError, OSError) as error:
        return f"the kit's fusejit was built for another Python or a newer system: {error}"
    return ""


def report(update: dict[str, Any]) -> None:
    print(json.dumps(update), flush=True)


def main() -> None:
    if reason := what_is_missing():
        return report({"status": "absent", "reason": reason})
    report({"status": "ok", "reason": None, "version": torch.__version__})
    for name, function in CHECKS.items():
        torch.compiler.reset()
        try:
            function("cuda")
            report({name: {"status": "ok"}})
        except Exception as error:
            reason, output = f"{type(error).__name__}: {error}", traceback.format_exc()
            report({name: {"status": "failed", "reason": reason[:500], "output": output[-4000:]}})


if __name__ == "__main__":
    main()
