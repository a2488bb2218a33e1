"""The kinds of place."""

from enum import IntEnum


class Kind(IntEnum):
    SEA = 0
    """None of the others, however near the shore."""
    INLAND = 1
    """A river or canal, outside any known port."""
    PORT = 2
    """A harbour or berth."""
    ANCHORAGE = 3
    MARINA = 4
    WORK_SITE = 5
