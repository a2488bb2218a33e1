"""What stages ask of the models. `models.serving` provides it."""

from typing import Any, Protocol

import numpy as np

from pipeline.tracks.batches import Windows


class Models(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def classes(self) -> tuple[str, ...]: ...

    @property
    def score_width(self) -> int: ...

    def classify(self, windows: Windows) -> np.ndarray:
        """The probabilities of `Labels`."""

    def score(self, evidence: np.ndarray, windows: Windows) -> np.ndarray:
        """What `Profiles.feed` asks for: `score_width` scores for the profile as it was after each window."""

    def new_profiles(self, settings: Any, events: Any) -> Any:
        """Empty `Profiles` for these `ProfileSettings` and `EventSettings`, of the form that the models read."""
