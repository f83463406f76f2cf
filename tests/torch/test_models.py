"""Whole models from their usual libraries, with nothing left to PyTorch."""

import copy

import pytest
import torch
import transformers
from layer_checks import RUNS_ALL, strictly, with_gradients
from torch_compile.models import MODELS

WIDTH = 32
# The first is compiled for its own sizes, and the others share symbolic ones.
SIZES = [(2, 12), (3, 20), (4, 16)]


def assert_same(got, wanted):
    """Each tensor is held to its own magnitude, and one that is all rounding to its neighbours'."""
    floor = 1e-2 * max(each.abs().max().item() for each in wanted)
    for own, other in zip(got, wanted, strict=True):
        scale = max(other.abs().max().item(), floor)
        torch.testing.assert_close(own, other, rtol=0, atol=1e-4 * scale)


def assert_model_matches(model, batches):
    twin = copy.deepcopy(model)
    compiled = strictly(model, dynamic=None)
    for inputs in batches:
        with torch.set_grad_enabled(model.training):
            got = with_gradients(compiled(**inputs), list(model.parameters()))
            wanted = with_gradients(twin(**inputs), list(twin.parameters()))
        assert_same(got[0], wanted[0])
        if model.training:
            assert_same(got[1], wanted[1])
        torch.testing.assert_close(model.state_dict(), twin.state_dict())


@pytest.mark.parametrize("training", [True, False] if RUNS_ALL else [True], ids="train={}".format)
@pytest.mark.parametrize("name", MODELS if RUNS_ALL else ["mistral"])
def test_the_five(name, training):
    torch.manual_seed(0)
    model = MODELS[name].build(WIDTH).train(training)
    sizes = SIZES if RUNS_ALL else SIZES[:1]
    assert_model_matches(model, [MODELS[name].draw(model, *each) for each in sizes])


def tokens(batch, length):
    ids = torch.randint(3, 50, (batch, length))
    mask = (torch.arange(length) < length - torch.arange(batch)[:, None]).long()
    return {"input_ids": ids, "attention_mask": mask, "labels": ids}


def images(batch, length):
    return {"pixel_values": torch.randn(batch, 3, 3 * length, 3 * length)}


def fixed_images(batch, _length):
    return images(batch, 16)


def from_transformers(name, **sizes):
    """Without dropout, which would draw other masks than eager mode."""
    kind = getattr(transformers, name)
    config = kind.config_class(**sizes)
    for key, value in config.to_dict().items():
        if "drop" in key and isinstance(value, float):
            setattr(config, key, 0.0)
    config.use_cache = False
    return kind(config)


TEXT = {"vocab_size": 50, "hidden_size": WIDTH, "num_hidden_layers": 2, "num_attention_heads": 4}
ONE_LAYER = {**TEXT, "intermediate_size": 64, "num_hidden_layers": 1}
VISION = {**TEXT, "intermediate_size": 64, "image_size": 48, "patch_size": 8}
STAGES = {"hidden_sizes": [8, 16], "depths": [1, 1]}
OTHERS = {
    "GPT2LMHeadModel": (TEXT, tokens),
    "LlamaForCausalLM": ({**TEXT, "intermediate_size": 64, "num_key_value_heads": 2}, tokens),
    "T5ForConditionalGeneration": ({**TEXT, "d_ff": 64, "decoder_start_token_id": 0}, tokens),
    "RobertaForMaskedLM": ({**TEXT, "intermediate_size": 64}, tokens),
    "DebertaV2ForMaskedLM": (
        {**ONE_LAYER, "relative_attention": True, "position_buckets": 8, "pos_att_type": "p2c|c2p"},
        tokens,
    ),
    "Gemma2ForCausalLM": (
        {**ONE_LAYER, "num_key_value_heads": 2, "head_dim": 8, "sliding_window": 5},
        tokens,
    ),
    "ViTModel": (VISION, fixed_images),
    "CLIPVisionModel": (VISION, fixed_images),
    "SwinModel": (
        {"image_size": 48, "embed_dim": 8, "depths": [2, 1], "num_heads": [2, 2], "window_size": 3},
        fixed_images,
    ),
    "ResNetModel": ({**STAGES, "embedding_size": 8}, images),
    "ConvNextModel": ({**STAGES, "num_stages": 2, "layer_scale_init_value": 1.0}, images),
    "MobileViTModel": (
        {"hidden_sizes": [8, 8, 8], "neck_hidden_sizes": [8] * 7, "expand_ratio": 2.0},
        fixed_images,
    ),
}


@pytest.mark.parametrize("name", OTHERS if RUNS_ALL else ["ResNetModel"])
def test_other_architectures(name):
    sizes, draw = OTHERS[name]
    torch.manual_seed(0)
    model = from_transformers(name, **sizes).train()
    assert_model_matches(model, [draw(*each) for each in SIZES[: 2 if RUNS_ALL else 1]])


@pytest.mark.parametrize("training", [True, False] if RUNS_ALL else [True], ids="train={}".format)
def test_pytorchs_own_transformer(training):
    def draw(batch, length):
        return {
            "src": torch.randn(batch, length, WIDTH),
            "tgt": torch.randn(batch, 7, WIDTH),
            "tgt_mask": torch.nn.Transformer.generate_square_subsequent_mask(7),
            "tgt_is_causal": True,
            "memory_key_padding_mask": tokens(batch, length)["attention_mask"] == 0,
        }

    torch.manual_seed(0)
    model = torch.nn.Transformer(WIDTH, 4, 1, 1, 64, dropout=0.0, batch_first=True).train(training)
    assert_model_matches(model, [draw(*each) for each in SIZES[: 2 if RUNS_ALL else 1]])
