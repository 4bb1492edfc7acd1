"""The back end of torch.compile, on which seqpar.compile is built."""
