"""Synthetic traffic without the learning: vessel-days, waterways, and voyages for the simulator."""
