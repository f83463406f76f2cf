"""What a compiled training step holds and copies, and what stays the user's."""

import weakref

import torch

import fusejit as fj


def model_and_batch():
    layers = torch.nn.Linear(8, 256), torch.nn.Tanh(), torch.nn.Linear(256, 64)
    return torch.nn.Sequential(*layers), torch.randn(4, 8)


def test_saved_activations_end_with_the_way_back():
    model, x = model_and_batch()
    saved = []

    def pack(tensor):
        saved.append(weakref.ref(tensor.untyped_storage()))
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(pack, lambda tensor: tensor):
        loss = torch.compile(lambda x: model(x).square().sum(), backend="fusejit")(x)
    inputs = {id(each.untyped_storage()) for each in [x, *model.parameters()]}
    activations = [each for each in saved if id(each()) not in inputs]
    assert activations and all(each() is not None for each in activations)
    loss.backward()
    assert all(each() is None for each in activations)


def test_results_and_gradients_of_earlier_steps_stay_the_users():
    model, x = model_and_batch()
    compiled = torch.compile(model, backend="fusejit")
    kept = {model: [], compiled: []}
    for function, tensors in kept.items():
        for step in range(4):
            model.zero_grad()
            y = function(x + step)
            y.mean().backward()
            if step % 2 == 0:
                tensors += [y.detach(), model[2].weight.grad]  # large enough to be recycled
    torch.testing.assert_close(kept[compiled], kept[model])
    assert all(each.untyped_storage().resizable() for each in kept[compiled])


def test_an_optimiser_step_copies_nothing():
    weight = torch.randn(4, 3, 2, 2).contiguous(memory_format=torch.channels_last)
    parameters = [torch.nn.Parameter(each) for each in (weight, torch.randn(5))]
    optimizer = torch.optim.AdamW(parameters)
    step = torch.compile(optimizer.step, backend="fusejit", options={"strict": True})
    for each in parameters:
        each.grad = torch.ones_like(each)
    step()
    addresses = [each.data_ptr() for each in parameters]
    with fj.Profiler() as profiler:
        step()
    assert [each.data_ptr() for each in parameters] == addresses
    assert "inference" in str(profiler) and "copy_into" not in str(profiler)
