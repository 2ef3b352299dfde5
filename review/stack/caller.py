"""The stack's one way to the model: it names the adapter, consults the cache and keeps the trace."""

import hashlib
from collections.abc import Mapping, MutableMapping, Sequence
from dataclasses import dataclass

from review.deadline import Deadline
from review.models.protocol import Call, Model, Reply, Request, Role, Token
from review.trace import Exchange, UnitTrace

Cache = MutableMapping[str, list[Reply]]


@dataclass(frozen=True)
class Caller:
    model: Model
    adapters: Mapping[Role, str]
    cache: Cache
    deadline: Deadline
    trace: UnitTrace

    def generate(self, role: Role, requests: Sequence[Request]) -> list[list[Reply]]:
        call = self._call(role)
        keys = [
            hashlib.sha256(ascii((self.model.name, call.adapter, r)).encode()).hexdigest() for r in requests
        ]
        missing = {key: request for key, request in zip(keys, requests, strict=True) if key not in self.cache}
        if missing:
            self.cache.update(zip(missing, self.model.generate(call, list(missing.values())), strict=True))
        for key, request in zip(keys, requests, strict=True):
            self.trace.exchanges.append(
                Exchange(role, call.adapter, request, self.cache[key], key not in missing)
            )
        return [self.cache[key] for key in keys]

    def read(self, role: Role, text: str) -> list[Token]:
        return self.model.read(self._call(role), text)

    def _call(self, role: Role) -> Call:
        self.deadline.check()
        return Call(role, self.deadline, self.adapters.get(role))
