"""Settings that the training of every model that reads profiles has."""

from dataclasses import dataclass

from models.activity.examples import FOLDS
from pipeline.settings import Settings, setting


@dataclass(frozen=True)
class SampleSettings(Settings):
    copies: int = setting(
        2, "Thinned and degraded copies to learn from, for each vessel. A large class gets fewer.", low=0, high=1000
    )
    test_fold: int = setting(0, "Which fifth of the vessels is kept for testing.", low=0, high=FOLDS - 1)
    seed: int = setting(0, "The same seed and input give the same model on the same CPU.", low=0, high=2**31 - 100)
