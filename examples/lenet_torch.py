"""lenet.cpp in PyTorch, to compare with: python lenet_torch.py FOLDER [EPOCHS]"""

import gzip
import sys
from pathlib import Path

import numpy as np
import torch
from torch import nn


def load_idx(path: Path) -> torch.Tensor:
    packed = path.with_suffix(".gz")
    contents = path.read_bytes() if path.exists() else gzip.decompress(packed.read_bytes())
    shape = np.frombuffer(contents, ">u4", count=contents[3], offset=4)
    return torch.tensor(np.frombuffer(contents, np.uint8, offset=4 + shape.nbytes).reshape(shape))


def load(stem: Path) -> tuple[torch.Tensor, torch.Tensor]:
    images = load_idx(Path(f"{stem}-images-idx3-ubyte"))
    return images[:, None] / 255, load_idx(Path(f"{stem}-labels-idx1-ubyte")).long()


def main(folder: str, epochs: str = "3") -> None:
    images, labels = load(Path(folder, "train"))
    test_images, test_labels = load(Path(folder, "t10k"))
    torch.manual_seed(0)
    model = nn.Sequential(
        nn.Conv2d(1, 20, 5),
        nn.MaxPool2d(2),
        nn.Conv2d(20, 50, 5),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(800, 500),
        nn.ReLU(),
        nn.Linear(500, 10),
    )
    for weights in model.parameters():
        (nn.init.xavier_uniform_ if weights.ndim > 1 else nn.init.zeros_)(weights)
    adam = torch.optim.Adam(model.parameters(), lr=1e-3, fused=True)
    decay = torch.optim.lr_scheduler.ExponentialLR(adam, 0.999)

    for epoch in range(int(epochs)):
        total = 0.0
        for rows in torch.randperm(len(labels)).split(64):
            loss = nn.functional.cross_entropy(model(images[rows]), labels[rows])
            adam.zero_grad()
            loss.backward()
            adam.step()
            decay.step()
            total += loss.item() * len(rows)
        with torch.no_grad():
            guesses = torch.cat([model(batch).argmax(1) for batch in test_images.split(1000)])
        accuracy = (guesses == test_labels).float().mean()
        print(f"epoch {epoch + 1}: loss {total / len(labels):.6g}, test accuracy {accuracy:.6g}")


if __name__ == "__main__":
    main(*sys.argv[1:])
