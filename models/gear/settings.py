"""Settings of a gear model's training."""

from dataclasses import dataclass

from models.sample_settings import SampleSettings
from pipeline.settings import setting

ENSEMBLE, TREES = "ensemble", "trees"
NETWORKS = ("cnn-indrnn", "cnn", "indrnn", "lstm")
FAMILIES = (ENSEMBLE, TREES, *NETWORKS)
MAX_SLICES = 512


@dataclass(frozen=True)
class GearSettings(SampleSettings):
    family: str = setting(
        ENSEMBLE,
        "ensemble scores best and is served without TensorFlow. cnn-indrnn is the paper's network; trees and the "
        "other networks are its rivals.",
        choices=FAMILIES,
    )
    position: bool = setting(False, "Also learn where each gear is used. Better in that region, and wrong outside it.")
    epochs: int = setting(80, "For the networks: passes over the tracks, as in the paper.", low=1, high=10_000)
    slices: int = setting(128, "For the networks: slices of a track, as in the paper.", low=8, high=MAX_SLICES)
    as_published: bool = setting(
        False, "For the networks: learn from whole tracks and plain coordinates only, as the paper does. It overfits."
    )
