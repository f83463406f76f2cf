"""Trains a small network through torch.compile, with no Triton and no C++ compiler."""

import torch
from torch import nn

import fusejit.torch

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
model = nn.Sequential(nn.Linear(2, 64), nn.GELU(), nn.Linear(64, 1)).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=1e-2)

forward = torch.compile(model, backend="fusejit")
update = torch.compile(optimizer.step, backend="fusejit")

for step in range(301):
    x = torch.randn(128, 2, device=device)
    loss = nn.functional.mse_loss(forward(x), x[:, :1] * x[:, 1:])
    optimizer.zero_grad()
    loss.backward()
    update()
    if step % 100 == 0:
        print(f"step {step:3}  loss {loss.item():.4f}")

print(fusejit.torch.report())
