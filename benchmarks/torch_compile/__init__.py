"""Training steps of eager PyTorch, Inductor and fusejit. docs/torch.md has the method."""
