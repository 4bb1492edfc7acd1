"""`seqpar.parallelize`: our plan and exchanges inside a model that PyTorch runs."""
