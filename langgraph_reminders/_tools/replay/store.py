"""A view of the application's store that a replay can't change it through."""

from collections.abc import Iterable

from langgraph.store.base import BaseStore, GetOp, Op, PutOp, Result, SearchOp
from langgraph.store.memory import InMemoryStore


class ScratchStore(BaseStore):
    """Keeps what is written in memory, so that `once(per=)` still holds from one replayed run to the next."""

    def __init__(self, store: BaseStore) -> None:
        self._store = store
        self._written = InMemoryStore()
        self.supports_ttl = store.supports_ttl

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        return [self._store_for(op).batch([_harmless(op)])[0] for op in ops]

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return [(await self._store_for(op).abatch([_harmless(op)]))[0] for op in ops]

    def _store_for(self, op: Op) -> BaseStore:
        is_ours = isinstance(op, PutOp) or (isinstance(op, GetOp) and self._written.get(op.namespace, op.key))
        return self._written if is_ours else self._store


def _harmless(op: Op) -> Op:
    """Reading an item would put off its expiry."""
    return op._replace(refresh_ttl=False) if isinstance(op, GetOp | SearchOp) else op
