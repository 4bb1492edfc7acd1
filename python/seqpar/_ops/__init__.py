"""The `torch.library` ops in the namespace `seqpar`."""
