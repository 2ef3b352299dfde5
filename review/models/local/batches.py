"""Two ways to advance a batch of token rows through a network, one step at a time."""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import torch
from transformers import DynamicCache
from transformers.cache_utils import DynamicLayer

from review.deadline import Deadline
from review.sequences import shared_length

Row = Sequence[int]


class Batch(Protocol):
    def start(self, rows: Sequence[Row], deadline: Deadline) -> torch.Tensor:
        """Next-token logits for each row."""

    def step(self, rows: Sequence[int], tokens: Sequence[int]) -> torch.Tensor:
        """Append a token to each of these rows, numbered as in `start`. The others are finished."""

    def read(self, row: Row, deadline: Deadline) -> Iterator[torch.Tensor]:
        """The logits after every token of one row, a chunk at a time."""


def batch_for(network: Any) -> Batch:
    layers = DynamicCache(config=network.config).layers
    # Sliding windows and recurrent state cannot be masked or cut back token by token.
    if layers and all(type(layer) is DynamicLayer for layer in layers):
        return BranchingBatch(network)
    return PaddedBatch(network)


def _chunk_size(network: Any) -> int:
    """Long prompts are fed in chunks, to bound memory and to keep the deadline."""
    return 96 if network.device.type == "cpu" else 1024


class BranchingBatch:
    """All rows live in one sequence, as branches off a trunk that the attention mask keeps apart.

    A shared prompt is thus computed and stored once, and the trunk stays cached for the next call.
    """

    def __init__(self, network: Any) -> None:
        self._network = network
        self._cache = DynamicCache(config=network.config)
        self._trunk: list[int] = []
        self._visible = torch.zeros(0, 0, dtype=torch.bool)  # row by cached position

    def start(self, rows: Sequence[Row], deadline: Deadline) -> torch.Tensor:
        trunk = max(rows, key=len)[:-1]
        self._cut_back(shared_length(trunk, self._trunk))
        for _ in self._grow(trunk, deadline, logits_to_keep=1):
            pass
        forks = [shared_length(row[:-1], trunk) for row in rows]
        self._visible = torch.arange(len(trunk)) < torch.tensor(forks)[:, None]
        branches = [
            (number, token, position == len(row) - 1)
            for number, (row, fork) in enumerate(zip(rows, forks, strict=True))
            for position, token in enumerate(row[fork:], fork)
        ]
        logits, size = [], _chunk_size(self._network)
        for offset in range(0, len(branches), size):
            deadline.check()
            numbers, tokens, is_last = zip(*branches[offset : offset + size], strict=True)
            # An empty selection would mean "all", so one spare position is always kept.
            keep = [0, *(index for index, last in enumerate(is_last) if last)]
            logits.append(self._feed(numbers, tokens, keep)[1:])
        return torch.cat(logits)

    def step(self, rows: Sequence[int], tokens: Sequence[int]) -> torch.Tensor:
        return self._feed(rows, tokens, range(len(rows)))

    def read(self, row: Row, deadline: Deadline) -> Iterator[torch.Tensor]:
        self._cut_back(0)
        return self._grow(row, deadline, logits_to_keep=0)

    def _cut_back(self, length: int) -> None:
        if length:
            self._cache.crop(length - self._cache.get_seq_length())
        else:
            self._cache = DynamicCache(config=self._network.config)
        del self._trunk[length:]

    def _grow(self, trunk: Row, deadline: Deadline, logits_to_keep: int) -> Iterator[torch.Tensor]:
        while chunk := trunk[len(self._trunk) :][: _chunk_size(self._network)]:
            deadline.check()
            ids = torch.tensor([chunk], device=self._network.device)
            output = self._network(input_ids=ids, cache=self._cache, logits_to_keep=logits_to_keep)
            self._trunk += chunk
            yield output.logits[0]

    def _feed(self, rows: Sequence[int], tokens: Sequence[int], keep: Sequence[int]) -> torch.Tensor:
        owners, device, dtype = torch.tensor(rows), self._network.device, self._network.dtype
        own_earlier = (owners[:, None] == owners).tril()
        visible = torch.cat([self._visible[owners], own_earlier], dim=1)
        self._visible = torch.cat([self._visible, torch.arange(len(self._visible))[:, None] == owners], dim=1)
        mask = torch.zeros(visible.shape, dtype=dtype).masked_fill(~visible, torch.finfo(dtype).min)
        logits: torch.Tensor = self._network(
            input_ids=torch.tensor([tokens], device=device),
            attention_mask=mask[None, None].to(device),
            position_ids=(visible.sum(dim=1) - 1)[None].to(device),
            cache=self._cache,
            logits_to_keep=torch.tensor(keep, device=device),
        ).logits
        return logits[0]


class PaddedBatch:
    """The ordinary left-padded batch, which suits every architecture. Equal rows are prefilled once."""

    def __init__(self, network: Any) -> None:
        self._network = network
        self._cache: Any = None
        self._mask = torch.zeros(0, 0)
        self._slots: dict[int, int] = {}  # each row's place in the cached batch

    def start(self, rows: Sequence[Row], deadline: Deadline) -> torch.Tensor:
        distinct = list(dict.fromkeys(map(tuple, rows)))
        *_, logits = self._prefill(distinct, deadline, logits_to_keep=1)
        self._slots = {number: distinct.index(tuple(row)) for number, row in enumerate(rows)}
        return logits[list(self._slots.values()), -1]

    def step(self, rows: Sequence[int], tokens: Sequence[int]) -> torch.Tensor:
        slots = [self._slots[row] for row in rows]
        if slots != list(range(len(self._mask))):
            self._cache.reorder_cache(torch.tensor(slots, device=self._network.device))
        self._slots = {row: slot for slot, row in enumerate(rows)}
        self._mask = torch.nn.functional.pad(self._mask[slots], (0, 1), value=1)
        return self._feed(torch.tensor(tokens)[:, None], logits_to_keep=1)[:, -1]

    def read(self, row: Row, deadline: Deadline) -> Iterator[torch.Tensor]:
        return (logits[0] for logits in self._prefill([row], deadline, logits_to_keep=0))

    def _prefill(
        self, rows: Sequence[Row], deadline: Deadline, logits_to_keep: int
    ) -> Iterator[torch.Tensor]:
        width, size = max(map(len, rows)), _chunk_size(self._network)
        ids = torch.tensor([[0] * (width - len(row)) + list(row) for row in rows])
        mask = torch.tensor([[0] * (width - len(row)) + [1] * len(row) for row in rows])
        self._cache = None
        for offset in range(0, width, size):
            deadline.check()
            self._mask = mask[:, : offset + size]
            yield self._feed(ids[:, offset : offset + size], logits_to_keep)

    def _feed(self, ids: torch.Tensor, logits_to_keep: int) -> torch.Tensor:
        device = self._network.device
        positions = (self._mask.cumsum(dim=1) - 1).clamp(min=0)[:, -ids.shape[1] :]
        output = self._network(
            input_ids=ids.to(device),
            attention_mask=self._mask.to(device),
            position_ids=positions.to(device),
            cache=self._cache,
            use_cache=True,
            logits_to_keep=logits_to_keep,
        )
        self._cache = output.cache
        logits: torch.Tensor = output.logits
        return logits
