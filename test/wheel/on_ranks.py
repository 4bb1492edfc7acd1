"""Runs the demo's model through both Python calls: torchrun on_ranks.py FOLDER."""

import sys

import diffusers
import seqpar
import torch
from safetensors.torch import load_file

folder = sys.argv[1]
torch.distributed.init_process_group("gloo")
for call in (seqpar.compile, seqpar.parallelize):
    model = call(diffusers.AutoModel.from_pretrained(folder))
    for rows in (18, 19):
        with torch.no_grad():
            found = model(**load_file(f"{folder}/calls/rows{rows}.in.safetensors"))
        wanted = load_file(f"{folder}/calls/rows{rows}.out.safetensors")
        torch.testing.assert_close(dict(found), wanted, rtol=0, atol=2e-5)
    assert seqpar.stats(model)["collectives"]["all_to_all"]
    seqpar.release(model)
    print(f"seqpar.{call.__name__} agrees with diffusers")
torch.distributed.destroy_process_group()
