"""Settings of a vessel type model's training."""

from dataclasses import dataclass

from models.sample_settings import SampleSettings
from pipeline.settings import setting


@dataclass(frozen=True)
class TypeSettings(SampleSettings):
    paper_profile: bool = setting(False, "Read only the paper's 67 values, and none of the further ones.")
    repeats: int = setting(5, "Times that the vessels are halved to choose a model, as in 5 x 2.", low=1, high=100)
    false_alarms: float = setting(
        0.016,
        "The share of honest vessels of each type that may ever be marked `mismatch`. "
        "The default leaves room below 2 % for vessels unlike those of the training.",
        low=0,
        high=0.5,
    )
