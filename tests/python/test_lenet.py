"""The LeNet example beside its twin in PyTorch. FUSEJIT_TEST_ALL trains both on Fashion-MNIST."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import fusejit as fj

ROOT = Path(__file__).parents[2]
LENET = os.environ.get("FUSEJIT_LENET", ROOT / "build/bin/lenet")
FASHION_MNIST = "/usr/share/datasets/fashion-mnist"


def epochs_in(output):
    """The losses, and the last accuracy."""
    epochs = re.findall(r"epoch \d+: loss (\S+), test accuracy (\S+)", output)
    return [float(loss) for loss, _ in epochs], float(epochs[-1][1])


def train_both(folder, epochs, in_torch):
    ours = subprocess.check_output([LENET, folder, str(epochs)], text=True)
    theirs = in_torch("output_of_main", str(ROOT / "examples/lenet_torch.py"), folder, epochs)
    return epochs_in(ours), epochs_in(theirs)


def test_both_learn_stripes(tmp_path, in_torch):
    for stem, *options in (["train"], ["t10k", "gz"]):
        digits = ROOT / "tests/lit/tools/digits.py"
        subprocess.check_call([sys.executable, digits, tmp_path / stem, "10", *options])
    for losses, accuracy in train_both(tmp_path, 3, in_torch):
        assert losses[0] == pytest.approx(2.3, abs=0.1)
        assert losses[0] > losses[1] > losses[2]
        assert accuracy >= 0.8


@pytest.mark.skipif("FUSEJIT_TEST_ALL" not in os.environ, reason="takes minutes")
@pytest.mark.skipif(fj.default_device().is_cuda, reason="would take the simulated GPU days")
def test_fashion_mnist_ends_within_a_point(in_torch):
    (_, ours), (_, theirs) = train_both(FASHION_MNIST, 3, in_torch)
    assert theirs > 0.88
    assert ours == pytest.approx(theirs, abs=0.01)
