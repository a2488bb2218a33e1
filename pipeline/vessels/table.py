"""The `vessels` table, and how scores become its verdicts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pipeline.identity.declarations import KIND_SHIFT, KINDS, columns_of
from pipeline.identity.flags import flags_of
from pipeline.reports import MMSI, NAME, PARTICULARS
from pipeline.tables import TIME, Column, Table
from pipeline.tracks.batches import Windows, track_ids
from pipeline.tracks.labels import TRACK_ID
from pipeline.vessels.fishers import DeclaredOdds
from pipeline.vessels.known import Known
from pipeline.vessels.vessel_types import FIRST_CODES, VESSEL_TYPES, declared_types

CLAIM = 0.5
"""A class claims a vessel whose membership is at least this."""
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
            "The registry's type; else `fishing` for a fisher that moves like one; else the highest membership.",
        ),
        Column("vessel_type_confidence", pa.float32(), "That type's share of all memberships, or its probability."),
        Column("claimed_by", pa.string(), "How many types have a membership of 0.5 or more: `one`, `several`, `none`."),
        Column("gear", pa.string(), "A fisher's known gear, else the model's: null if unsure, `other` if it is new."),
        Column("gear_confidence", pa.float32(), "The score of that gear, from 0 to 1. A known gear has 1."),
        Column("declared_type", pa.string(), "The declared AIS ship type as one of the six types. Null for any other."),
        Column("ship_type", pa.int16(), "The AIS ship type code as declared."),
        Column("mismatch", pa.bool_(), "Behaviour contradicts its registered or declared type. Null if unknown."),
        Column("moving_fixes", pa.int32(), "The evidence: positions at 0.5 knots or more, about one a minute at most."),
        Column("fishing_min", pa.float32(), "Minutes of the track's `hauls` by then."),
        Column("model", pa.string(), "The vessel type, gear and fisher models that decided."),
        *(Column(f"m_{name}", pa.float32(), f"Membership of {name}, from 0 to 1.") for name in VESSEL_TYPES),
        Column("kind", pa.string(), f"One of `{'`, `'.join(KINDS)}`. Only a ship has a type, a gear and events."),
        Column("flag", pa.string(), "The country in the MMSI, as ISO 3166 alpha-3."),
        *PARTICULARS,
        Column("fisher_probability", pa.float32(), "That it fishes. Null until anything speaks for or against."),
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


@dataclass(frozen=True)
class Verdicts:
    """How to read the models' answers. A row of scores is a membership for each of `VESSEL_TYPES`, then the gears'."""

    gears: tuple[str, ...]
    mismatch_above: Sequence[float]
    """For each declared type, the `contradiction` that is a mismatch."""
    declared_odds: DeclaredOdds
    model: str
    trace_steps: int = 0
    """How much of each track the gear model needs kept."""

    def rows(
        self,
        windows: Windows,
        known: Known,
        judged: np.ndarray,
        profiles: np.ndarray,
        scores: np.ndarray,
        guessed: np.ndarray,
    ) -> tuple[pa.Table, np.ndarray]:
        """The rows, and for each the code of a type that contradicts the known one. `guessed` is from `keep_gears`."""
        headers, each = windows.headers, np.arange(len(windows))
        memberships, said = scores[:, : len(VESSEL_TYPES)], declared_types(known.ship_type)
        # Whether a vessel fishes has one answer, so the type model alone raises no mismatch of fishing.
        allowed, fishes = memberships.copy(), judged["seems_fisher"] & judged["moves_like_fisher"]
        allowed[:, FISHING] *= judged["seems_fisher"]
        behaves = np.select([fishes, allowed.max(axis=1) >= CLAIM], [FISHING, _best(allowed)], _best(memberships))
        mismatch = contradiction(allowed, said) > np.asarray(self.mismatch_above)[said]
        mismatch = np.where(fishes, said != FISHING, mismatch) & (said >= 0)
        best = np.where(known.is_registered, said, behaves)
        share = np.where(fishes, judged["fisher_probability"], memberships[each, best] / memberships.sum(axis=1))
        claims = np.where(np.isnan(memberships[:, 0]), -1, np.minimum((memberships >= CLAIM).sum(axis=1), 2))
        is_known = known.gear != ""
        gears = np.where(is_known, known.gear, np.array(["", *self.gears])[guessed])
        has_gear = judged["is_fisher"] & (gears != "")
        gear_scores = np.where(is_known, 1, scores[each, len(VESSEL_TYPES) + guessed - 1])
        rows = VESSELS.rows(
            mmsi=headers["mmsi"],
            track_id=track_ids(headers),
            timestamp=judged["row_t"],
            **columns_of(headers["name"], windows.names),
            kind=_named(KINDS, headers["name"] >> KIND_SHIFT),
            flag=flags_of(headers["mmsi"]),
            vessel_type=_named(VESSEL_TYPES, best),
            vessel_type_confidence=np.where(known.is_registered, np.where(best < 0, np.nan, 1), share).astype("f4"),
            claimed_by=_named(("none", "one", "several"), claims),
            gear=pa.array(gears, pa.string(), mask=~has_gear),
            gear_confidence=np.where(has_gear, gear_scores, np.nan).astype("f4"),
            declared_type=_named(VESSEL_TYPES, declared_types(headers["ship_type"])),
            ship_type=pa.array(headers["ship_type"], mask=headers["ship_type"] <= 0),
            mismatch=pa.array(mismatch, mask=(behaves < 0) | (said < 0)),
            moving_fixes=profiles["motion"]["moving"],
            fisher_probability=judged["fisher_probability"],
            model=pa.repeat(self.model, len(headers)),
            **{f"m_{name}": memberships[:, index] for index, name in enumerate(VESSEL_TYPES)},
        )
        return rows, np.array(FIRST_CODES)[behaves] * mismatch


def _best(scores: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(scores[:, 0]), -1, scores.argmax(axis=1))


def _named(names: tuple[str, ...], indices: np.ndarray) -> list[str | None]:
    return [names[index] if index >= 0 else None for index in indices.tolist()]
