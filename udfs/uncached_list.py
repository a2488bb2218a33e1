"""Flink's list state, for a list that is read only on restore."""

from collections.abc import Iterable

from pyflink.datastream import RuntimeContext
from pyflink.datastream.state import ListStateDescriptor

from udfs.records import BYTES


class UncachedList:
    """PyFlink would keep a copy of the whole list in the worker, and can turn that off only for all states at once."""

    def __init__(self, context: RuntimeContext, name: str) -> None:
        self._state = context.get_list_state(ListStateDescriptor(name, BYTES))

    def get(self) -> list[bytes]:
        items = list(self._state.get())
        self._drop_copy()
        return items

    def add(self, item: bytes) -> None:
        self._drop_copy()  # clearing the list has begun a new one
        self._state.add(item)

    def update(self, items: Iterable[bytes]) -> None:
        self._state.update(items)

    def clear(self) -> None:
        self._state.clear()

    def _drop_copy(self) -> None:
        key = self._state.get_internal_state()._state_key
        self._state._remote_state_backend._map_state_handler.clear_read_cache(key)
