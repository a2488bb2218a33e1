"""The ways in which an event can contradict its own columns."""

import numpy as np

from pipeline.units import DEGREE_M


def contradictions(events):
    """The ids of the closed events that do, by the way."""
    rows = events[events.is_closed].sort_values(["track_id", "start", "end"])
    east = ((rows.end_lon - rows.lon + 180) % 360 - 180) * np.cos(np.radians((rows.lat + rows.end_lat) / 2))
    apart_m, sailed_m, hours = DEGREE_M * np.hypot(rows.end_lat - rows.lat, east), rows.distance_m, rows.duration_h
    stay, underway, fishing = rows.type.isin(["anchored", "moored"]), rows.type == "underway", rows.type == "fishing"
    before = rows[stay | underway | fishing].groupby("track_id").end.shift().reindex(rows.index)
    ways = {
        "a stay that ends elsewhere": stay & (apart_m > 2000),
        "a stay that sails": stay & (sailed_m > 2500 + 500 * hours),
        "under way for an hour over no distance": underway & (hours > 1) & (sailed_m < 200),
        "fishing for hours on one spot": fishing & (hours > 3) & (sailed_m < 100),
        "fishing for an hour at passage speed": fishing & (hours > 1) & (apart_m > 10 * 1852 * hours),
        "loitering fast": (rows.type == "loitering") & (rows.mean_speed_kn > 2),
        "loitering on one spot": (rows.type == "loitering") & (sailed_m < 100),
        "a distance shorter than from end to end": (stay | underway | fishing) & (apart_m > 1.05 * sailed_m + 300),
        "an end before the start": hours < 0,
        "two activities at once": rows.start < before,
        "an id used twice": rows.event_id.duplicated(),
    }
    return {way: list(rows.event_id[found]) for way, found in ways.items() if found.any()}
