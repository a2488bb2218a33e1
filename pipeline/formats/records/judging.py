"""Which units a sample of records has, by the range of its values and by what its vessels did."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from pipeline.formats.records.steady_legs import Runs, one_a_minute, steady_runs
from pipeline.formats.records.units import DERIVED, Units
from pipeline.formats.records.values import Values, among
from pipeline.formats.values import codes
from pipeline.formats.values.names import chosen_columns
from pipeline.formats.values.units import KEYS, STANDARD, UNITS, in_standard_unit

EVIDENCE = {"mmsi", "timestamp", "message_type"} | {key for key in KEYS if not key.startswith(("length", "beam"))}
"""The keys of the values that `judge` looks at."""
# Fewer runs than the first count only if they fit a unit closely. More than the others, and reading on is of no use.
_MANY_RUNS, _ENOUGH_RUNS, _ENOUGH_VESSELS, _ENOUGH_LEAPS = 10, 30, 8, 200
_NOT_AVAILABLE = {"sog": (102.3, 1023), "cog": (360, 511, 3600), "heading": (360, 511), "draught": (0,)}
_DEEPEST_M, _FASTEST_KN = 25.5, 63


@dataclass(frozen=True)
class Verdict:
    units: Units
    is_final: bool
    """More records would hardly change it."""

    @property
    def corrects(self) -> bool:
        return any(unit != KEYS[key][1] for key, unit in self.units.found.items())


def judge(values: Values, stated: Collection[str] = ()) -> Verdict:
    """The keys that the user has `stated` are believed. A unit is in the verdict only if something shows it."""
    with np.errstate(all="ignore"):
        return _Sample(values, stated).verdict()


def run_to_360(values: Values) -> bool:
    """Of longitudes in degrees."""
    is_in_doubt = np.any(values["lon"][values["lon"] > 180] != 181)
    return bool(is_in_doubt and judge({key: values[key] for key in ("mmsi", "timestamp", "lat", "lon")}).units.to_360)


def stated_in(option: str | None) -> set[str]:
    """The keys to which `--columns` gives a unit."""
    return {key for key in chosen_columns(option) if key not in UNITS}


def joined(parts: list[Values]) -> Values:
    keys = {key for part in parts for key in part}
    return {key: np.concatenate([part.get(key, part["mmsi"] * np.nan) for part in parts]) for key in keys}


class _Sample:
    def __init__(self, values: Values, stated: Collection[str]) -> None:
        # Aircraft and long-range messages have units of their own.
        if "message_type" in values:
            is_apart = among(values["message_type"], (*codes.NON_VESSEL_MESSAGES, codes.LONG_RANGE_MESSAGE))
            values = {key: found[~is_apart] for key, found in values.items()}
        self._values = dict(values)
        self._keys = {field: [key for key in sorted(values) if KEYS.get(key, "_")[0] == field] for field in UNITS}
        for field, marks in _NOT_AVAILABLE.items():
            for key in self._keys[field]:
                self._values[key] = np.where(among(values[key], marks), np.nan, values[key])
        self._open = {field: [key for key in keys if key not in stated] for field, keys in self._keys.items()}
        self._rows = one_a_minute(values["mmsi"], values["timestamp"], np.isfinite(self._axis("lat")))

    def verdict(self) -> Verdict:
        position = self._position_unit()
        runs, found = self._runs(position), dict.fromkeys(("lat", "lon") if position else (), position or "")
        is_final = len(runs.rows) >= _ENOUGH_RUNS
        for field in _NOT_AVAILABLE:
            for key in self._open[field]:
                by_range = _by_range(key, self._values[key], position == "raw")
                by_motion = None if field == "draught" else self._by_motion(key, by_range or KEYS[key][1], runs)
                if unit := by_motion or by_range:
                    found[key] = unit
                # Northward courses fit every unit.
                is_final &= field != "cog" or bool(unit) or np.isnan(self._values[key][runs.rows]).all()
        verdict = Verdict(Units(found, self._to_360(position)), False)
        is_final &= not verdict.corrects or len(np.unique(runs.vessels)) >= _ENOUGH_VESSELS
        has_motion = any(self._open[field] for field in ("sog", "cog"))
        is_hopeless = runs.leaps >= max(_ENOUGH_LEAPS, runs.legs / 2) or not (has_motion or self._is_off_earth())
        return Verdict(verdict.units, bool(is_final or is_hopeless))

    def _axis(self, field: str, unit: str | None = None) -> np.ndarray:
        """`unit` is that of a column that names none."""
        found = self._values["mmsi"] * np.nan
        for key in self._keys[field]:
            own = unit if unit and key == field else KEYS[key][1]
            found = np.fmax(found, in_standard_unit(field, own, self._values[key]))
        return found

    def _runs(self, unit: str | None) -> Runs:
        lat, lon = self._axis("lat", unit), self._axis("lon", unit)
        return steady_runs(self._rows, self._values["mmsi"], self._values["timestamp"], lat, lon)

    def _is_off_earth(self, unit: str | None = None) -> bool:
        lat, lon = np.abs(self._axis("lat", unit)), np.abs(self._axis("lon", unit))
        given = self._axis("lat") * self._axis("lon")
        return bool(np.count_nonzero((lat <= 91) & (lon <= 360)) < np.count_nonzero(np.isfinite(given)) / 2)

    def _position_unit(self) -> str | None:
        """Metres on a map are large numbers too, so the range alone is not enough."""
        if not ("lat" in self._values and "lon" in self._values):
            return None
        lat, lon = self._values["lat"], self._values["lon"]
        if not self._is_off_earth():
            may_be_radians = not (np.any(np.abs(lat) > np.pi / 2) or np.any(np.abs(lon) > 2 * np.pi))
            return "radians" if may_be_radians and self._sails("radians") and not self._sails("degrees") else None
        possible = [unit for unit in UNITS["lat"] if not self._is_off_earth(unit)]
        fitting = list(filter(self._sails, possible))
        if len(fitting) == 1 or "raw" in fitting:
            return fitting[0]
        in_tenths = any(_by_range(key, self._values[key], False) == "tenths" for key in self._keys["cog"])
        is_decoded = in_tenths or "message_type" in self._values
        return "raw" if is_decoded and not fitting and "raw" in possible and _are_whole(lat) else None

    def _sails(self, unit: str) -> bool:
        runs = self._runs(unit)
        return any(self._speed_unit(key, KEYS[key][1], runs, closely=True) for key in self._keys["sog"])

    def _to_360(self, unit: str | None) -> bool | None:
        """A corrupt message can give a longitude past 180 too, but not one beside its vessel's last."""
        lat, lon = self._axis("lat", unit), self._axis("lon", unit)
        is_past = (lon > 180) & (lon <= 360) & (lon != 181) & (np.abs(lat) <= 90)
        if not is_past.any():
            return False if np.any(lon < 0) else None
        rows, mmsi = self._rows, self._values["mmsi"]
        steps = np.abs((np.diff(lon[rows]) + 180) % 360 - 180) + np.abs(np.diff(lat[rows]))
        is_leg = (np.diff(mmsi[rows]) == 0) & (is_past[rows[1:]] | is_past[rows[:-1]])
        are_tracks = np.count_nonzero(is_leg & (steps < 5)) > np.count_nonzero(is_leg) / 2
        past, west = np.count_nonzero(is_past), np.count_nonzero(lon < 0)
        return bool(past > west and (are_tracks or past > max(len(lon) / 10, 1) or past == len(lon)))

    def _by_motion(self, key: str, unit: str, runs: Runs) -> str | None:
        if KEYS[key][0] == "sog":
            return self._speed_unit(key, unit, runs)
        field, reported = KEYS[key][0], self._values[key][runs.rows[:, 1]]
        if not (count := np.count_nonzero(used := np.isfinite(reported))):
            return None
        # A ship heads into the current, so her heading is further from her track than her course is.
        limit_deg, needed = (20 if field == "cog" else 30, 0.7) if count >= _MANY_RUNS else (3, 0.999)
        weights, shares = runs.weights(used), {}
        for other in UNITS[field]:
            angles = in_standard_unit(field, other, reported[used])
            is_near = np.abs((angles - runs.course_deg[used] + 180) % 360 - 180) < limit_deg
            shares[other] = weights[is_near & (angles <= 360)].sum()
        fitting = [other for other, share in shares.items() if share >= needed]
        if len(fitting) == 1 and (fitting == [unit] or shares[unit] < 0.5):
            return fitting[0]
        return DERIVED if field == "cog" and count >= _MANY_RUNS and max(shares.values()) < 0.25 else None

    def _speed_unit(self, key: str, unit: str, runs: Runs, closely: bool = False) -> str | None:
        ratios = np.median(self._values[key][runs.rows], axis=1) / runs.speed_kn
        if not (count := np.count_nonzero(used := np.isfinite(ratios))):
            return None
        weights, logs = runs.weights(used), np.log(np.maximum(ratios[used], 1e-9))
        middle = np.quantile(logs, 0.5, weights=weights, method="inverted_cdf")

        def share(other: str, within: float) -> float:
            return weights[np.abs(logs - np.log(UNITS["sog"][other].per_standard)) < within].sum()

        for other, about in UNITS["sog"].items():
            if other == "mph":  # only 15 % from knots
                fits = count >= _ENOUGH_RUNS and share(other, 0.03) >= 0.7 and not closely
            elif count >= _MANY_RUNS:
                fits = abs(middle - np.log(about.per_standard)) < 0.06 and share(other, 0.2) >= 0.6
            else:
                fits = share(other, 0.025) > 0.999 or (count >= 3 and share(other, 0.06) > 0.999)
            if fits and (other == unit or share(unit, 0.07) < 0.2):
                return other
        if closely or count < _MANY_RUNS:
            return None
        return DERIVED if share(unit, 0.25) < 0.25 and unit != "mph" else unit


def _by_range(key: str, values: np.ndarray, is_raw: bool) -> str | None:
    (field, unit), known = KEYS[key], values[np.isfinite(values)]
    if not len(known):
        return None
    if not _are_whole(known) and unit == "tenths" and field != "draught":
        return STANDARD[field]
    if unit == "radians":
        return "degrees" if np.mean((known > 2 * np.pi + 0.01) & (known < 360)) > 0.1 else None
    if key != field or not _are_whole(known):
        return None
    if field == "cog" and np.count_nonzero(known > 360) >= max(len(known) / 4, 3):
        return "tenths" if np.mean(known > 3600) < 0.1 else "hundredths"
    if field == "sog" and _are_too_fast(known):
        return "tenths"
    if field == "draught" and len(known) >= 3 and np.mean(known > _DEEPEST_M) > 0.5 and np.mean(known > 255) < 0.1:
        return "tenths"
    return "tenths" if is_raw and field != "heading" else None


def _are_too_fast(speeds: np.ndarray) -> bool:
    """For knots, but not for tenths. One value alone may be a publisher's code for an unknown speed."""
    fast = speeds[speeds > _FASTEST_KN]
    are_many = len(np.unique(fast)) >= 3 and len(fast) >= np.count_nonzero(speeds > 5) / 4
    return bool(are_many and np.mean(fast > 400) < 0.2)


def _are_whole(values: np.ndarray) -> bool:
    return np.count_nonzero(np.trunc(values) < values) <= len(values) / 100
