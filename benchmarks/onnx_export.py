"""Exports a pretrained model with PyTorch's exporter. onnx_models.py runs this when it needs to.

usage: onnx_export.py resnet18|distilgpt2 FILE
"""

import sys

import torch

OPSET = 20


def export_resnet18(path: str) -> None:
    import timm

    torch.onnx.export(
        timm.create_model("hf-hub:timm/resnet18.a1_in1k", pretrained=True).eval(),
        (torch.zeros(2, 3, 224, 256),),
        path,
        input_names=["images"],
        output_names=["logits"],
        dynamic_shapes=({0: "batch", 2: "height", 3: "width"},),
        opset_version=OPSET,
        verbose=False,
    )


def export_distilgpt2(path: str) -> None:
    import transformers

    model = transformers.AutoModelForCausalLM.from_pretrained(
        "distilbert/distilgpt2", use_cache=False
    )
    names = ["input_ids", "attention_mask"]
    torch.onnx.export(
        model.eval(),
        (),
        path,
        kwargs={name: torch.ones(2, 16, dtype=torch.int64) for name in names},
        input_names=names,
        output_names=["logits"],
        dynamic_shapes={name: {0: "batch", 1: "length"} for name in names},
        opset_version=OPSET,
        verbose=False,
    )


if __name__ == "__main__":
    {"resnet18": export_resnet18, "distilgpt2": export_distilgpt2}[sys.argv[1]](sys.argv[2])
