"""The plan, as a table that compiled code can pass around.

The table is a vector on the CPU: the key of its block or 0, each rank's queries,
and each rank's keys. Unlike integers, its contents never cause a recompilation.
"""

import json
from collections.abc import Mapping, Sequence

import torch

from seqpar import _native
from seqpar._link import Link, find_link


def make_table(key: int, queries: Sequence[int], keys: Sequence[int]) -> torch.Tensor:
    return torch.tensor([key, *queries, *keys], dtype=torch.int64, device="cpu")


def read_table(table: torch.Tensor) -> tuple[int, list[int], list[int]]:
    key, *rows = table.tolist()
    return key, rows[: len(rows) // 2], rows[len(rows) // 2 :]


def run_plan(
    link: Link, rows: int, key_rows: int, agreed: Mapping[str, int], opens_block: bool
) -> torch.Tensor:
    def begin(_: _native.Instance, calls: _native.PlainCalls) -> torch.Tensor:
        queries, keys = calls.plan(rows, key_rows, dict(agreed))
        return make_table(link.open_block() if opens_block else 0, queries, keys)

    return link.meet(link.device, begin)


@torch.library.custom_op("seqpar::plan", mutates_args=())
def plan(
    mesh: int, rows: int, key_rows: int, names: str, values: Sequence[int]
) -> torch.Tensor:
    """`names` is a list in JSON, of the `values` that the ranks must agree on."""
    agreed = dict(zip(json.loads(names), values, strict=True))
    return run_plan(find_link(mesh), rows, key_rows, agreed, opens_block=False)


@plan.register_fake
def shape_plan(
    mesh: int, rows: int, key_rows: int, names: str, values: Sequence[int]
) -> torch.Tensor:
    size = find_link(int(mesh)).size
    return torch.empty(1 + 2 * size, dtype=torch.int64, device="cpu")
