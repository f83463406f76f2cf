"""Whole steps: changing parameters and buffers, checkpointing, autocast and optimisers."""

import copy
import os

import pytest
import torch
from graph_checks import check_gradients, compiled, region_counts
from torch import nn, optim
from torch.utils.checkpoint import checkpoint

from fusejit.torch import report


def small_model():
    return nn.Sequential(nn.Linear(4, 6, bias=False), nn.BatchNorm1d(6), nn.Tanh(), nn.Linear(6, 2))


def test_parameters_and_buffers_are_read_anew_by_each_call():
    model = small_model()
    twin = copy.deepcopy(model)
    own = compiled(model)
    for is_training in (True, True, False, False):
        x = torch.randn(5, 4)
        torch.testing.assert_close(own.train(is_training)(x), twin.train(is_training)(x))
        torch.testing.assert_close(model.state_dict(), twin.state_dict())
        for each in (model, twin):
            each[0].weight.data.mul_(2)
            each[1].running_var = each[1].running_var + 1
    assert report().compilations == 2


def test_a_graph_break_and_a_second_backward_pass():
    def fn(x):
        y = x.sin()
        torch._dynamo.graph_break()
        return (y * x).sum()

    x = torch.randn(4, requires_grad=True)
    own = compiled(fn, fullgraph=False)
    own(x).backward()
    loss = own(x)
    loss.backward(retain_graph=True)
    loss.backward()
    torch.testing.assert_close(x.grad, 3 * torch.autograd.grad(fn(x), x)[0])


def test_checkpointing_computes_again_with_the_same_draws():
    def block(x, w):
        return nn.functional.dropout((x @ w).exp(), 0.5)

    x, w = torch.zeros(8, 8, requires_grad=True), torch.eye(8)
    y = compiled(lambda x: checkpoint(block, x, w, use_reentrant=False))(x)
    y.sum().backward()
    assert y.unique().tolist() == [0, 2]
    assert torch.equal(x.grad, y)
    assert report().graphs[1].regions[0].dump("traced").count("jit.matmul") == 2


def test_autocast():
    model = nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 2))
    for parameter in model.parameters():
        parameter.data.mul_(4).round_()  # small integers, so that bfloat16 is exact
    own, x = compiled(model), torch.randint(-2, 3, (3, 4)).float()
    with torch.autocast("cpu", torch.bfloat16):
        actual, expected = own(x), model(x)
    assert actual.dtype == torch.bfloat16
    gradients = [torch.autograd.grad(y.sum(), model.parameters()) for y in (actual, expected)]
    torch.testing.assert_close((actual, gradients[0]), (expected, gradients[1]))
    check_gradients(model, own, x)


OPTIMISERS = {
    "sgd": lambda p: optim.SGD(p, 0.1, momentum=0.9, nesterov=True, weight_decay=0.1),
    "adam": lambda p: optim.Adam(p, torch.tensor(0.1), amsgrad=True, foreach=False),
    "adamw": lambda p: optim.AdamW(p, 0.1),
}
if "FUSEJIT_TEST_ALL" in os.environ:
    for kind in ("Adadelta", "Adagrad", "Adamax", "ASGD", "NAdam", "RAdam", "RMSprop", "Rprop"):
        OPTIMISERS[kind] = getattr(optim, kind)
    OPTIMISERS["sgd_tensor_rate"] = lambda p: optim.SGD(p, torch.tensor(0.1), foreach=True)
OPTIMISERS["adamw_foreach"] = lambda p: optim.AdamW(p, 0.1, foreach=True)


@pytest.mark.parametrize("name", OPTIMISERS)
def test_a_compiled_optimiser_updates_in_place(name):
    image = torch.randn(2, 3, 2, 2).to(memory_format=torch.channels_last)
    ours = [nn.Parameter(x) for x in (torch.randn(5, 3), torch.randn(7), image)]
    theirs = copy.deepcopy(ours)
    optimiser, reference = OPTIMISERS[name](ours), OPTIMISERS[name](theirs)
    step = compiled(optimiser.step, fullgraph=False)
    addresses = [each.data_ptr() for each in ours]
    for _ in range(4):
        for own, other in zip(ours, theirs, strict=True):
            own.grad = torch.randn_like(own)
            other.grad = own.grad.clone()
        step()
        reference.step()
        for group in optimiser.param_groups + reference.param_groups:
            if isinstance(group["lr"], torch.Tensor):
                group["lr"].mul_(0.5)
        torch.testing.assert_close(ours, theirs, check_stride=True)
    assert [each.data_ptr() for each in ours] == addresses
    assert region_counts()[-1] == 1
    assert report().graphs[-1].calls >= 3
    assert report().graphs[-1].launches <= len(ours) + 1


def test_clipping_gradients():
    def clip(parameters):
        return nn.utils.clip_grad_norm_(parameters, 0.5, foreach=True)

    ours = [nn.Parameter(torch.zeros(n)) for n in (3, 5)]
    theirs = copy.deepcopy(ours)
    for own, other in zip(ours, theirs, strict=True):
        own.grad = torch.randn_like(own)
        other.grad = own.grad.clone()
    torch.testing.assert_close(compiled(clip)(ours), clip(theirs))
    torch.testing.assert_close([each.grad for each in ours], [each.grad for each in theirs])
