from typing import Any

import torch

from seqpar._transport import Transport

class Rank:
    def __init__(
        self, transport: Transport, gpu: int | None, threads: int, /
    ) -> None: ...
    def load(self, artifact: str, weights: dict[str, torch.Tensor], /) -> None: ...
    def call(self, arguments: list[torch.Tensor], /) -> list[Any]: ...
    def count_collectives(self) -> dict[str, int]: ...

class Shards:
    @property
    def queries(self) -> list[int]: ...

class PlainCalls:
    def __init__(self, rank: Rank, /) -> None: ...
    def load(self, ring: int, ulysses: int, /) -> None: ...
    def plan(self, queries: int, keys: int, agreed: dict[str, int], /) -> Shards: ...
    def attend(
        self,
        shards: Shards,
        operands: list[torch.Tensor],
        scale: float,
        is_causal: bool,
        documents: torch.Tensor | None,
        key_mask: torch.Tensor | None,
        /,
    ) -> None: ...
