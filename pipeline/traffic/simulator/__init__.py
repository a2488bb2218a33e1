"""The one simulator: itineraries say where ships go, and `transmit` turns them into AIS reports with true labels."""

from pipeline.traffic.simulator.traffic import START_MS, fleet

__all__ = ["START_MS", "fleet"]
