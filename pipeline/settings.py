"""How a setting is declared. Command-line options and docs/settings.md derive from these declarations."""

import math
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, Self, TypeVar, get_type_hints

from pipeline.errors import UserError

T = TypeVar("T")
# On the command line these are given once for each value.
_SINGULAR = {"lists": "list"}
# The command line converts what it is given. A caller in Python can give anything.
_KINDS: dict[Any, tuple[type, str]] = {
    hint: kind
    for plain, kind in {int: (Integral, "a whole number"), float: (Real, "a number"), str: (str, "text")}.items()
    for hint in (plain, plain | None)
}


def setting(
    default: T,
    meaning: str,
    *,
    low: float | None = None,
    high: float | None = None,
    choices: tuple[str, ...] = (),
) -> T:
    """Declare a field of a `Settings` class. Its name carries the unit; `meaning` also says why this default."""
    return field(default=default, metadata={"meaning": meaning, "low": low, "high": high, "choices": choices})


def option_name(field_name: str) -> str:
    return "--" + _SINGULAR.get(field_name, field_name).replace("_", "-")


@dataclass(frozen=True)
class Settings:
    """Base of every group of settings: refuses values outside the declared range."""

    @classmethod
    def groups(cls) -> list[type["Settings"]]:
        return [cls]

    @classmethod
    def taken_from(cls, values: dict[str, Any]) -> Self:
        """Removes its own fields from `values`."""
        return cls(**{declared.name: values.pop(declared.name) for declared in fields(cls)})

    def __post_init__(self) -> None:
        for declared in fields(self):
            value: Any = getattr(self, declared.name)
            if value is None:
                continue
            name, limits = option_name(declared.name), declared.metadata
            if (kind := _KINDS.get(declared.type)) and not isinstance(value, kind[0]):
                raise UserError(f"{name} must be {kind[1]}, not {value!r:.40}.")
            if isinstance(value, float) and not math.isfinite(value):
                raise UserError(f"{name} must be a finite number, not {value}.")
            if limits["choices"] and value not in limits["choices"]:
                raise UserError(f"{name} must be one of {', '.join(limits['choices'])}, not {value!r}.")
            if limits["low"] is not None and value < limits["low"]:
                raise UserError(f"{name} must be at least {limits['low']:g}, not {value:g}.")
            if limits["high"] is not None and value > limits["high"]:
                raise UserError(f"{name} must be at most {limits['high']:g}, not {value:g}.")


class SettingsGroups:
    """Base of a dataclass that has groups of settings among its fields."""

    @classmethod
    def groups(cls) -> list[type[Settings]]:
        return list(cls._groups_by_field().values())

    @classmethod
    def taken_from(cls, values: dict[str, Any]) -> Self:
        return cls(**{name: group.taken_from(values) for name, group in cls._groups_by_field().items()})

    @classmethod
    def _groups_by_field(cls) -> dict[str, type[Settings]]:
        hints = get_type_hints(cls).items()
        return {name: hint for name, hint in hints if isinstance(hint, type) and issubclass(hint, Settings)}
