"""The checks of python -m seqpar. Importing them needs no PyTorch or native code."""
