"""The `vessels` table, and how scores become its verdicts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pipeline.identity.declarations import KIND_SHIFT, KINDS, columns_of
from pipeline.identity.flags import flags_of
from pipeline.reports import MMSI, NAME, PARTICULARS
from pipeline.tables import TIME, Column, Table
from pipeline.tracks.batches import track_ids
from pipeline.tracks.labels import TRACK_ID
from pipeline.vessels.vessel_types import VESSEL_TYPES, declared_types

CLAIM = 0.5
"""A class claims a vessel whose membership is at least this."""
FISHES_MIN, FISHES_SHARE = 120.0, 0.1
"""Fishing is borne out by this many minutes of fishing labels, and by this many for each moving fix."""
FISHING = VESSEL_TYPES.index("fishing")
LOOK_ALIKES = (("cargo", "tanker"),)
ALIKE = np.array(
    [[a == b or any({a, b} <= set(alike) for alike in LOOK_ALIKES) for b in VESSEL_TYPES] for a in VESSEL_TYPES]
)

VESSELS = Table(
    "vessels",
    "a version of a track's profile; the one with the latest timestamp has the most evidence",
    (
        MMSI,
        TRACK_ID,
        Column("timestamp", TIME, "Time of the last report in the profile."),
        NAME,
        Column(
            "vessel_type",
            pa.string(),
            "The type with the highest membership, or `fishing` if that claims a vessel which was seen fishing.",
        ),
        Column("vessel_type_confidence", pa.float32(), "That type's share of all memberships."),
        Column("claimed_by", pa.string(), "How many types have a membership of 0.5 or more: `one`, `several`, `none`."),
        Column("gear", pa.string(), "Fishing gear, or `other` for one that the model never learnt. Null if unsure."),
        Column("gear_confidence", pa.float32(), "The score of that gear, from 0 to 1."),
        Column("declared_type", pa.string(), "The declared AIS ship type as one of the six types. Null for any other."),
        Column("ship_type", pa.int16(), "The AIS ship type code as declared."),
        Column("mismatch", pa.bool_(), "Behaviour confidently contradicts `declared_type`. Null if either is unknown."),
        Column("moving_fixes", pa.int32(), "The evidence: positions at 0.5 knots or more, about one a minute at most."),
        Column("fishing_min", pa.float32(), "Minutes of the track's `hauls` by then."),
        Column("model", pa.string(), "The vessel type model and the gear model that decided."),
        *(Column(f"m_{name}", pa.float32(), f"Membership of {name}, from 0 to 1.") for name in VESSEL_TYPES),
        Column("kind", pa.string(), f"One of `{'`, `'.join(KINDS)}`. Only a ship has a type, a gear and events."),
        Column("flag", pa.string(), "The country in the MMSI, as ISO 3166 alpha-3."),
        *PARTICULARS,
    ),
    key=("track_id", "timestamp"),
)


def contradiction(memberships: np.ndarray, declared: np.ndarray) -> np.ndarray:
    """From 0 to 1: how far the best other type's membership outweighs that of the declared type and its look-alikes.

    It is 0 unless another type claims the vessel and the declared one does not.
    """
    own = np.where(ALIKE[declared], memberships, 0).max(axis=1).astype(np.float64)
    other = np.where(ALIKE[declared], 0, memberships).max(axis=1)
    return np.where((other >= CLAIM) & (own < CLAIM), other / (other + own + 1e-12), 0.0)


def seen_fishing(due: np.ndarray) -> np.ndarray:
    return due["fishing_min"] >= np.maximum(FISHES_MIN, FISHES_SHARE * due["motion"]["moving"])


def fishes_undeclared(memberships: np.ndarray, declared: np.ndarray, due: np.ndarray) -> np.ndarray:
    """Two models agree: it moves more like a fishing vessel than like its declared type, and it was seen fishing."""
    own = np.where(ALIKE[declared], memberships, 0).max(axis=1)
    return seen_fishing(due) & (memberships[:, FISHING] >= CLAIM) & (memberships[:, FISHING] > own)


@dataclass(frozen=True)
class Verdicts:
    """How to read a row of scores: a membership for each of `VESSEL_TYPES`, then a score for each gear."""

    gears: tuple[str, ...]
    mismatch_above: Sequence[float]
    """For each declared type, the `contradiction` that is a mismatch."""
    model: str

    def rows(
        self, headers: np.ndarray, due: np.ndarray, scores: np.ndarray, gears: np.ndarray, names: Mapping[int, str]
    ) -> pa.Table:
        """`gears` are those of `keep_gears`."""
        memberships, declared = scores[:, : len(VESSEL_TYPES)], declared_types(headers["ship_type"])
        best = np.where(seen_fishing(due) & (memberships[:, FISHING] >= CLAIM), FISHING, _best(memberships))
        each = np.arange(len(headers))
        claims = np.where(best < 0, -1, np.minimum((memberships >= CLAIM).sum(axis=1), 2))
        mismatch = contradiction(memberships, declared) > np.asarray(self.mismatch_above)[declared]
        mismatch |= fishes_undeclared(memberships, declared, due)
        return VESSELS.rows(
            mmsi=headers["mmsi"],
            track_id=track_ids(headers),
            timestamp=due["row_t"],
            **columns_of(headers["name"], names),
            kind=_named(KINDS, headers["name"] >> KIND_SHIFT),
            flag=flags_of(headers["mmsi"]),
            vessel_type=_named(VESSEL_TYPES, best),
            vessel_type_confidence=memberships[each, best] / memberships.sum(axis=1),
            claimed_by=_named(("none", "one", "several"), claims),
            gear=_named(self.gears, gears - 1),
            gear_confidence=np.where(gears > 0, scores[each, len(VESSEL_TYPES) + gears - 1], np.nan),
            declared_type=_named(VESSEL_TYPES, declared),
            ship_type=pa.array(headers["ship_type"], mask=headers["ship_type"] <= 0),
            mismatch=pa.array(mismatch, mask=(best < 0) | (declared < 0)),
            moving_fixes=due["motion"]["moving"],
            fishing_min=due["fishing_min"],
            model=pa.repeat(self.model, len(headers)),
            **{f"m_{name}": memberships[:, index] for index, name in enumerate(VESSEL_TYPES)},
        )


def _best(scores: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(scores[:, 0]), -1, scores.argmax(axis=1))


def _named(names: tuple[str, ...], indices: np.ndarray) -> list[str | None]:
    return [names[index] if index >= 0 else None for index in indices.tolist()]
