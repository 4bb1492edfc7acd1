"""Turns a PyTorch model into a one-device module, through torch.export."""
