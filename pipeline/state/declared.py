"""How a stage declares what it remembers between batches.

    class Speeding(Stateful):
        _tracks = per_track(TRACK, {"since": NEVER})
        _count = number(0)

Stored arrays and their fields are matched by name, and what the stored state lacks starts at its default. So a new
stage, array or field needs nothing more. A rename, or a change of meaning or shape, needs a step in `migrations`.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from pipeline.state.arrays import Arrays, Defaults, conformed, with_room


@dataclass(frozen=True)
class _Declared:
    first: np.ndarray
    defaults: Defaults | None = None
    is_per_track: bool = False

    def __get__(self, stage: Any, owner: type["Stateful"]) -> Any:
        """Only until the stage has a value of its own."""
        if stage is None:
            return self
        name = next(name for name, declared in owner._declared().items() if declared is self)
        setattr(stage, name, value := self.value_of(self.first.copy()))
        return value

    def value_of(self, stored: np.ndarray) -> Any:
        return stored.item() if self.first.ndim == 0 else conformed(stored, self.first.dtype, self.defaults)


def array(dtype: DTypeLike, defaults: Defaults | None = None, *, shape: tuple[int, ...] = (0,)) -> np.ndarray:
    """It starts as zeros of that shape, unless `__init__` gives it another value."""
    return _Declared(np.zeros(shape, dtype), defaults)  # type: ignore[return-value]


def per_track(dtype: DTypeLike, defaults: Defaults | None = None, *, shape: tuple[int, ...] = ()) -> np.ndarray:
    """One row, of that shape, for each track's slot. `Stateful.make_room` adds blank ones."""
    return _Declared(np.zeros((0, *shape), dtype), defaults, is_per_track=True)  # type: ignore[return-value]


def number(first: int) -> int:
    return _Declared(np.array(first))  # type: ignore[return-value]


class Stateful:
    """After `load(state())`, a new stage carries on the same.

    What is not an array, such as a dictionary, is converted by extending both methods. Its `load` must take a state
    that lacks it.
    """

    def parts(self) -> Mapping[str, "Stateful"]:
        """The stages inside this one, by the names under which they are stored."""
        return {}

    def state(self) -> Arrays:
        own = {name.lstrip("_"): np.asarray(getattr(self, name)) for name in self._declared()}
        return own | state_of(self.parts())

    def load(self, state: Arrays) -> None:
        """The arrays become the stage's own: they are not copied."""
        for name, declared in self._declared().items():
            if (stored := state.get(name.lstrip("_"))) is not None:
                setattr(self, name, declared.value_of(stored))
        load_into(self.parts(), state)

    def make_room(self, slots: int) -> None:
        for name, declared in self._declared().items():
            if declared.is_per_track:
                setattr(self, name, with_room(getattr(self, name), slots, declared.defaults))

    @classmethod
    @cache
    def _declared(cls) -> dict[str, _Declared]:
        members = (member for base in reversed(cls.__mro__) for member in vars(base).items())
        return {name: value for name, value in members if isinstance(value, _Declared)}


def state_of(stages: Mapping[str, Stateful]) -> Arrays:
    return {f"{name}/{key}": array for name, stage in stages.items() for key, array in stage.state().items()}


def load_into(stages: Mapping[str, Stateful], state: Arrays) -> None:
    for name, stage in stages.items():
        prefix = f"{name}/"
        stage.load({key.removeprefix(prefix): array for key, array in state.items() if key.startswith(prefix)})
