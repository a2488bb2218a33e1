"""A zone that a vessel crosses between two reports is visited too."""

from copy import copy

import numpy as np

from pipeline.places.legs import between, legs_near, passages
from pipeline.places.zones import Zones
from pipeline.stage.batch import Batch
from pipeline.state.arrays import chosen


def with_passages(batch: Batch, zones: Zones) -> Batch:
    """The batch with two more fixes for each such passage: where the vessel entered the zone, and where it left.

    Nothing is assumed of the way that it took during a silence, or while its positions were false.
    """
    if not zones.areas:
        return batch
    fixes, headers = batch.fixes, batch.windows.headers
    near, legs = legs_near(zones, fixes[:-1], fixes[1:])
    ends, windows = near + 1, fixes["window"][near + 1]
    follows_silence = (headers["first_new"] == headers["start"])[windows] & (ends == batch.bounds[windows] + 1)
    is_known = (fixes["silent_ms"][ends] > 0) & ~follows_silence
    which, shares = passages(zones, legs[is_known])
    if not len(which):
        return batch
    ends, shares = ends[is_known][which].repeat(2), shares.ravel()
    order = np.lexsort((shares, ends))
    ends, shares = ends[order], shares[order]
    before, added = chosen(fixes, ends - 1), chosen(fixes, ends)
    for name, values in between(before, added, shares).items():
        added[name] = values
    for name in ("odometer_m", "speed_kn"):
        added[name] = np.where(before[name] >= 0, before[name] + shares * (added[name] - before[name]), added[name])
    batch = copy(batch)
    batch.fixes = np.insert(fixes, ends, added)
    batch.bounds = batch.bounds + ends.searchsorted(batch.bounds)
    shortened = np.union1d(places := ends + np.arange(len(ends)), places + 1)
    batch.fixes["step_ms"][shortened] = batch.fixes["t"][shortened] - batch.fixes["t"][shortened - 1]
    return batch
