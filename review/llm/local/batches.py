"""Two ways to advance a batch of token rows through a network, one step at a time."""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol, cast

import torch
from transformers import DynamicCache
from transformers.cache_utils import DynamicLayer

from review.common.deadline import Deadline

Row = Sequence[int]
_ROOT = -1


class Batch(Protocol):
    reused: int  # prompt tokens that the last `start` did not have to compute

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
    """All rows live in one sequence, as a tree of tokens that the attention mask keeps apart.

    A shared prefix is thus computed and stored once, and stays cached while the next call's rows use it.
    """

    def __init__(self, network: Any) -> None:
        self._network = network
        self._cache = DynamicCache(config=network.config)
        self._children: dict[tuple[int, int], int] = {}  # a position and a token lead to a position
        self._paths: list[list[int]] = []  # each row's positions
        self.reused = 0

    def start(self, rows: Sequence[Row], deadline: Deadline) -> torch.Tensor:
        self._keep_only({position for row in rows for position in self._walk(row[:-1])})
        cached, size = len(self._children), _chunk_size(self._network)
        self._paths, planned, fresh = [], dict(self._children), list[tuple[list[int], int, int]]()
        for row in rows:
            path: list[int] = []
            for token in row:
                key = (path[-1] if path else _ROOT, token)
                if key not in planned:
                    planned[key] = len(planned)
                    fresh.append((path, len(path), token))
                path.append(planned[key])
            self._paths.append(path)
        # A row that ends inside another's cached prefix has no logits left, so its last token is fed again.
        for number, path in enumerate(self._paths):
            if path[-1] < cached:
                self._paths[number] = [*path[:-1], cached + len(fresh)]
                fresh.append((self._paths[number], len(path) - 1, rows[number][-1]))
        self.reused = sum(map(len, set(map(tuple, rows)))) - len(fresh)
        ends, logits = {path[-1] for path in self._paths}, dict[int, torch.Tensor]()
        for offset in range(0, len(fresh), size):
            deadline.check()
            chunk = fresh[offset : offset + size]
            # An empty selection would mean "all", so one spare position is always kept.
            keep = [0, *(index for index in range(len(chunk)) if cached + offset + index in ends)]
            fed = self._feed([path[:depth] for path, depth, _ in chunk], [token for *_, token in chunk], keep)
            logits |= {cached + offset + index: row for index, row in zip(keep, fed, strict=True)}
        return torch.stack([logits[path[-1]] for path in self._paths])

    def step(self, rows: Sequence[int], tokens: Sequence[int]) -> torch.Tensor:
        first = self._cache.get_seq_length()
        logits = self._feed([self._paths[row] for row in rows], tokens, range(len(rows)))
        for position, row in enumerate(rows, first):
            self._paths[row].append(position)
        return logits

    def read(self, row: Row, deadline: Deadline) -> Iterator[torch.Tensor]:
        self._keep_only(set())
        for offset in range(0, len(row), size := _chunk_size(self._network)):
            deadline.check()
            chunk = row[offset : offset + size]
            yield self._feed(
                [list(range(offset + index)) for index in range(len(chunk))], chunk, range(len(chunk))
            )

    def _walk(self, row: Row) -> list[int]:
        """The positions of as much of the row as is cached."""
        path: list[int] = []
        for token in row:
            if (position := self._children.get((path[-1] if path else _ROOT, token))) is None:
                break
            path.append(position)
        return path

    def _keep_only(self, positions: set[int]) -> None:
        moved = {_ROOT: _ROOT} | {old: new for new, old in enumerate(sorted(positions))}
        self._children = {
            (moved[parent], token): moved[child]
            for (parent, token), child in self._children.items()
            if child in positions
        }
        if not positions:
            self._cache = DynamicCache(config=self._network.config)
            return
        for layer in cast(list[Any], self._cache.layers):
            index = torch.tensor(sorted(positions), device=layer.keys.device)
            layer.keys, layer.values = (
                layer.keys.index_select(-2, index),
                layer.values.index_select(-2, index),
            )

    def _feed(
        self, ancestors: Sequence[list[int]], tokens: Sequence[int], keep: Sequence[int]
    ) -> torch.Tensor:
        first, device, dtype = self._cache.get_seq_length(), self._network.device, self._network.dtype
        mask = torch.full((len(tokens), first + len(tokens)), torch.finfo(dtype).min, dtype=dtype)
        for index, path in enumerate(ancestors):
            mask[index, [*path, first + index]] = 0
        logits: torch.Tensor = self._network(
            input_ids=torch.tensor([tokens], device=device),
            attention_mask=mask[None, None].to(device),
            position_ids=torch.tensor([list(map(len, ancestors))], device=device),
            cache=self._cache,
            logits_to_keep=torch.tensor(keep, device=device),
        ).logits
        for position, (path, token) in enumerate(zip(ancestors, tokens, strict=True), first):
            self._children.setdefault((path[-1] if path else _ROOT, token), position)
        return logits[0]


class PaddedBatch:
    """The ordinary left-padded batch, which suits every architecture. Equal rows are prefilled once."""

    def __init__(self, network: Any) -> None:
        self._network = network
        self._cache: Any = None
        self._mask = torch.zeros(0, 0)
        self._slots: dict[int, int] = {}  # each row's place in the cached batch
        self.reused = 0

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
