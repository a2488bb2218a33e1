"""What events and alerts take a model's classes to mean. A class that is not known here is just another activity."""

import numpy as np

from pipeline.activity.settings import EventSettings

# Stays come last, so that `role >= ANCHORED` tests for one.
NO_ROLE, OTHER, UNDERWAY, FISHING, ANCHORED, MOORED = range(6)
AT_ANCHOR, MADE_FAST = 1, 5
"""The navigational statuses that name a stay."""


def roles_of(classes: tuple[str, ...], settings: EventSettings) -> np.ndarray:
    """One role a class, then `NO_ROLE`, which the index of an unknown label (-1) finds."""
    known = dict.fromkeys(settings.fishing_names, FISHING)
    known |= {"underway": UNDERWAY, "anchored": ANCHORED, "moored": MOORED}
    return np.array([*(known.get(name.lower(), OTHER) for name in classes), NO_ROLE], np.int8)
