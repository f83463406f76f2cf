"""Five models, built by their usual libraries with random weights. The tests use them too."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch

from .case import Case, Step, compiled

Inputs = dict[str, Any]


class Model(NamedTuple):
    # From a width.
    build: Callable[[int], Any]
    # From the model, a batch size and a length.
    draw: Callable[[Any, int, int], Inputs]
    # From the model's output.
    loss: Callable[[Any], Any]


def _bert(width: int) -> Any:
    from transformers import BertConfig, BertForSequenceClassification

    config = BertConfig(
        vocab_size=16 * width,
        hidden_size=width,
        num_hidden_layers=2,
        num_attention_heads=8,
        intermediate_size=4 * width,
        hidden_dropout_prob=0.0,
        attention_probs_dropout_prob=0.0,
    )
    return BertForSequenceClassification(config)


def _decoder(width: int, heads: int, groups: int) -> dict[str, Any]:
    return {
        "vocab_size": 8 * width,
        "hidden_size": width,
        "num_hidden_layers": 2,
        "num_attention_heads": heads,
        "num_key_value_heads": groups,
        "head_dim": width // heads,
        "use_cache": False,
    }


def _gemma(width: int) -> Any:
    from transformers import GemmaConfig, GemmaForCausalLM

    return GemmaForCausalLM(GemmaConfig(**_decoder(width, 4, 1), intermediate_size=4 * width))


def _mistral(width: int) -> Any:
    from transformers import MistralConfig, MistralForCausalLM

    sizes = {"intermediate_size": 7 * width // 2, "sliding_window": width // 4}
    return MistralForCausalLM(MistralConfig(**_decoder(width, 8, 2), **sizes))


def _sam(width: int) -> Any:
    from transformers import SamVisionConfig, SamVisionModel

    is_large = width > 64
    config = SamVisionConfig(
        hidden_size=width,
        output_channels=width // 2,
        num_hidden_layers=2,
        num_attention_heads=max(width // 64, 2),
        image_size=512 if is_large else 80,
        window_size=14 if is_large else 3,
        global_attn_indexes=[1],
        mlp_dim=4 * width,
        initializer_range=0.02,
    )
    model = SamVisionModel(config)
    for name, parameter in model.named_parameters():
        if "pos" in name:  # they start as zeros, which would hide a wrong bias
            torch.nn.init.normal_(parameter, std=0.02)
    return model


def _unet(width: int) -> Any:
    from diffusers import UNet2DConditionModel

    return UNet2DConditionModel(
        block_out_channels=(width, 2 * width),
        down_block_types=("CrossAttnDownBlock2D", "DownBlock2D"),
        up_block_types=("UpBlock2D", "CrossAttnUpBlock2D"),
        layers_per_block=1,
        norm_num_groups=min(width // 2, 32),
        attention_head_dim=2,  # which is the number of heads
        cross_attention_dim=2 * width,
    )


def _sentences(model: Any, batch: int, length: int) -> Inputs:
    """Every other one ends in padding."""
    lengths = length - torch.arange(batch) % 2 * (length // 4)
    return {
        "input_ids": torch.randint(3, model.config.vocab_size, (batch, length)),
        "attention_mask": (torch.arange(length) < lengths[:, None]).long(),
        "labels": torch.randint(2, (batch,)),
    }


def _texts(model: Any, batch: int, length: int) -> Inputs:
    inputs = _sentences(model, batch, length)
    return inputs | {"labels": inputs["input_ids"].masked_fill(inputs["attention_mask"] == 0, -100)}


def _images(model: Any, batch: int, _length: int) -> Inputs:
    return {"pixel_values": torch.randn(batch, 3, *[model.config.image_size] * 2)}


def _latents(model: Any, batch: int, length: int) -> Inputs:
    return {
        "sample": torch.randn(batch, 4, length, length),
        "timestep": torch.randint(1000, (batch,)),
        "encoder_hidden_states": torch.randn(batch, 77, model.config.cross_attention_dim),
    }


def _own_loss(output: Any) -> Any:
    return output.loss


def _distance_from_ramp(output: Any) -> Any:
    """A constant target would give a normalised output next to no gradient."""
    return (output[0] - torch.linspace(-1, 1, output[0].shape[1])[:, None, None]).square().mean()


MODELS = {
    "bert": Model(_bert, _sentences, _own_loss),
    "gemma": Model(_gemma, _texts, _own_loss),
    "mistral": Model(_mistral, _texts, _own_loss),
    "sam": Model(_sam, _images, _distance_from_ramp),
    "unet": Model(_unet, _latents, _distance_from_ramp),
}


def _case(name: str, title: str, width: int, batch: int, length: int) -> Case:
    def build(side: str) -> Step:
        torch.manual_seed(0)
        model = MODELS[name].build(width).train()
        inputs = MODELS[name].draw(model, batch, length)
        optimizer = torch.optim.AdamW(model.parameters(), lr=1e-5, fused=True)
        forward = compiled(model, side)

        def step() -> float:
            optimizer.zero_grad()
            loss = MODELS[name].loss(forward(**inputs))
            loss.backward()
            optimizer.step()
            return float(loss.item())

        return step

    return Case(name, title, build)


CASES = [
    _case("bert", "2 layers of 512, 8 x 128 tokens", 512, 8, 128),
    _case("gemma", "2 layers of 512, 4 x 128 tokens", 512, 4, 128),
    _case("mistral", "2 layers of 512, 2 x 256 tokens", 512, 2, 256),
    _case("sam", "2 layers of 384, an image of 512 x 512", 384, 1, 512),
    _case("unet", "64 and 128 channels, 2 latents of 32 x 32", 64, 2, 32),
]
