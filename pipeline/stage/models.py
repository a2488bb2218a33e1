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

    @property
    def verdicts(self) -> Any:
        """The `Verdicts` that say how to read the answers about profiles."""

    def classify(self, windows: Windows) -> np.ndarray:
        """The probabilities of `Labels`."""

    def fisher_odds(self, evidence: np.ndarray, windows: Windows) -> np.ndarray:
        """One column: the log odds that the vessel fishes, from its profile as it was after each window."""

    def score(self, evidence: np.ndarray, windows: Windows) -> np.ndarray:
        """`score_width` scores of types and gears, for the profile as it was after each window."""
