"""Settings of a fisher model's training."""

from dataclasses import dataclass

from models.sample_settings import SampleSettings
from pipeline.settings import setting


@dataclass(frozen=True)
class FisherSettings(SampleSettings):
    fisher_share: float = setting(
        0.2,
        "The share of fishing vessels to expect among those that move slowly and declare nothing. "
        "The probabilities are calibrated for it.",
        low=0.01,
        high=0.99,
    )
    false_hours: float = setting(
        0.005, "Of the slow hours of vessels that declare another trade, the share taken for fishing.", low=0, high=0.5
    )
