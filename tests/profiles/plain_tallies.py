"""The tallies from a whole track at once, with no running state: the reference for the compiled update."""

import math
from itertools import groupby, pairwise

import numpy as np

from pipeline.units import DEGREE_M, KNOT_M_PER_S
from pipeline.vessels import tallies as t


def angle(a, b):
    return abs((a - b + 180) % 360 - 180)


def offset(start, end, lat):
    east = ((end["lon"] - start["lon"] + 180) % 360 - 180) * math.cos(math.radians(lat))
    return (end["lat"] - start["lat"]) * DEGREE_M, east * DEGREE_M


def apart(start, end):
    return math.hypot(*offset(start, end, end["lat"]))


def direction(start, end):
    north, east = offset(start, end, end["lat"])
    return math.degrees(math.atan2(east, north)) if apart(start, end) >= 150 else math.nan


def spaced(points, seconds):
    kept = points[:1]
    for point in points[1:]:
        if point["s"] - kept[-1]["s"] >= seconds:
            kept.append(point)
    return kept


def joined(a, b):
    return b["s"] - a["s"] <= 2400


def at_fixes(fixes, steps):
    rows = [{t.SPEED_KN: fix["kn"], t.HAS_HEADING: not math.isnan(fix["heading"])} for fix in fixes]
    for row, fix in zip(rows, fixes, strict=True):
        if fix["kn"] >= 0.5:
            row[t.DRIFT_DEG] = angle(fix["cog"], fix["heading"])
    for row, (a, b) in zip(rows[1:], pairwise(fixes), strict=True):
        if joined(a, b):
            row[t.YAW_DEG] = angle(a["heading"], b["heading"])
            if max(a["kn"], b["kn"]) >= 0.5:
                row[t.SPEED_CHANGE_KN] = b["kn"] - a["kn"]
            else:
                row[t.MOVED_M] = math.hypot(*offset(a, b, [s for s in steps if s["s"] < b["s"]][-1]["lat"]))
            if min(a["kn"], b["kn"]) >= 0.5:
                row[t.TURN_DEG] = angle(a["cog"], b["cog"])
    return rows


def at_steps(steps):
    directions = [math.nan] + [direction(a, b) if joined(a, b) else math.nan for a, b in pairwise(steps)]
    rows, rest, berth = [], steps[0], None
    for i, step in enumerate(steps):
        north, east = np.divide(offset(steps[0], step, 0), 1000)
        row = {t.SPEED_KN: step["kn"], t.HOUR_OF_DAY: step["s"] // 3600 % 24}
        row |= {t.NORTH_KM: north, t.EAST_KM: east, t.NORTH_EAST_KM: north + east}
        if i and joined(before := steps[i - 1], step):
            made_good = apart(before, step) / (step["s"] - before["s"]) / KNOT_M_PER_S
            row |= {t.EARLIER_SPEED_KN: before["kn"], t.SPEED_CHANGE_KN: abs(step["kn"] - before["kn"])}
            row |= {t.MADE_GOOD_KN: made_good, t.STRAIGHTNESS: made_good / max(0.2, (step["kn"] + before["kn"]) / 2)}
            twice = math.radians(2 * directions[i])
            row |= {
                t.TURN_DEG: angle(*directions[i - 1 : i + 1]),
                t.AXIS_COS: math.cos(twice),
                t.AXIS_SIN: math.sin(twice),
            }
        if apart(rest, step) >= 150:
            rest = step
        elif step["s"] - rest["s"] >= 7200:
            berth = step
        rows.append(row | ({t.FROM_BERTH_M: apart(berth, step)} if berth else {}))

    gaps = np.cumsum([0] + [not joined(a, b) for a, b in pairwise(steps)])
    spells = groupby(range(len(steps)), lambda i: (gaps[i], np.digitize(steps[i]["kn"], [0.5, 2, 5.5])))
    for first, after in pairwise([next(spell) for _, spell in spells]):
        if gaps[first] == gaps[after]:
            rows.append(
                {t.SPELL_SPEED_KN: steps[first]["kn"], t.SPELL_MIN: (steps[after]["s"] - steps[first]["s"]) / 60}
            )
    first = 0
    for i in range(1, len(steps)):
        if not angle(directions[i], directions[first]) < 45:
            if not math.isnan(directions[first]):
                metres = sum(apart(a, b) for a, b in pairwise(steps[first - 1 : i]))
                rows.append(
                    {
                        t.LEG_M: metres,
                        t.LEG_SPEED_KN: metres / (steps[i - 1]["s"] - steps[first - 1]["s"]) / KNOT_M_PER_S,
                    }
                )
            first = i
    return rows


def at_hours(steps):
    hours, rows, earlier_direction = spaced(steps, 3300), [], math.nan
    for i, (a, b) in enumerate(pairwise(hours), 1):
        row, heading_to = {}, math.nan
        if (seconds := b["s"] - a["s"]) <= 3 * 3600:
            inside = steps[steps.index(a) : steps.index(b) + 1]
            legs = [
                (p["kn"] + q["kn"]) / 2 * (q["s"] - p["s"]) if joined(p, q) else math.nan for p, q in pairwise(inside)
            ]
            heading_to = direction(a, b)
            row = {t.SPEED_KN: sum(legs) / seconds, t.MADE_GOOD_KN: apart(a, b) / seconds / KNOT_M_PER_S}
            row |= {t.STRAIGHTNESS: apart(a, b) / (sum(legs) * KNOT_M_PER_S + 150)}
            row |= {
                t.SPEED_RANGE_KN: np.ptp([p["kn"] for p in inside]),
                t.TURN_DEG: angle(heading_to, earlier_direction),
            }
        row[t.REVISIT_M] = min((apart(old, b) for old in hours[max(0, i - 24) : max(0, i - 2)]), default=math.nan)
        row |= {
            name: apart(hours[i - back], b) for name, back in ((t.MOVED_6_H_M, 6), (t.MOVED_24_H_M, 24)) if i >= back
        }
        rows.append(row)
        earlier_direction = heading_to
    return rows


def tallies(points):
    """Each histogram's counts and each moment's (count, sum, sum of squares), by name."""
    fixes = [{name: float(p[name]) for name in ("lat", "lon", "cog", "heading")} for p in points]
    fixes = spaced(
        [fix | {"s": p["t"] / 1000, "kn": round(float(p["sog"]), 1)} for fix, p in zip(fixes, points, strict=True)], 30
    )
    steps = spaced(fixes, 450)
    measured = {t.FIX: at_fixes(fixes, steps), t.STEP: at_steps(steps), t.HOUR: at_hours(steps)}

    def known(scale, first, second):
        pairs = np.array([[row.get(first, math.nan), row.get(second, math.nan)] for row in measured[scale]], "f4")
        return pairs.reshape(-1, 2)[~np.isnan(pairs.reshape(-1, 2)).any(axis=1)].T

    counts, moments = {}, {}
    for name, (scale, rows, bins) in t.HISTOGRAMS.items():
        edges = [np.array([-np.inf, *axis.edges, np.inf], "f4") for axis in (rows, bins)]
        counts[name] = np.histogram2d(*known(scale, rows.measure, bins.measure), edges)[0].ravel()
    for name, (scale, rows, measure) in t.MOMENTS.items():
        by, values = known(scale, rows.measure, measure)
        row = np.digitize(by, np.array(rows.edges, "f4"))
        moments[name] = np.transpose([np.bincount(row, values**power, len(rows.edges) + 1) for power in range(3)])
    return counts, moments
