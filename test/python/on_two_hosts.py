"""MiniMax-H3 on one of two hosts, whose link is then cut: on_two_hosts.py FOLDER."""

import os
import subprocess
import sys
from pathlib import Path

import models
import seqpar
import torch
import torch.distributed as dist
from on_ranks import catch, compare
from seqpar._transport import Transport

TIMEOUT = 20


def cut_link_at_third_exchange():
    start, exchanges = Transport.start, []

    def cut_and_start(*args):
        exchanges.append(args)
        if len(exchanges) == 3:
            link = os.environ["GLOO_SOCKET_IFNAME"]
            subprocess.run(["ip", "link", "set", link, "down"], check=True)
        start(*args)

    Transport.start = cut_and_start


dist.init_process_group("gloo")
model = models.make_h3()
arguments = models.draw_h3(model, 19)
with torch.no_grad():
    compare(seqpar.compile(model), model, arguments)
    # Both ranks have loaded all that compiling needs, and so keep pace.
    compiled = seqpar.compile(model, timeout=TIMEOUT)
    compare(compiled, model, arguments)
    dist.barrier()
    if dist.get_rank() == 1:
        cut_link_at_third_exchange()
    message = catch(compiled, **arguments)
partial = Path(sys.argv[1], f"partial{dist.get_rank()}")
partial.write_text(message)
partial.rename(partial.with_name(f"error{dist.get_rank()}"))
