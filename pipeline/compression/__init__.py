"""From every accepted report to a few vertices a track, and back."""

from pipeline.compression.compressor import Compressor
from pipeline.compression.settings import METHODS, CompressionSettings
from pipeline.compression.table import TRACKS

__all__ = ["METHODS", "TRACKS", "CompressionSettings", "Compressor"]
