"""`identity_change`: a new name, flag or MMSI under one IMO number, which stays with a hull for its life.

A new MMSI may be in any shard. Each shard tells when a track has settled on an identity, and one stage compares them.
"""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher

import numpy as np
import pyarrow as pa

from pipeline.alerts.alert import HIGH, INFO, LOW, Alert, Severity
from pipeline.events.notices import DECLARED, NOTICE, decoded, encoded, notices_of
from pipeline.events.spans import SPAN, span_rows, with_facts
from pipeline.identity.declarations import KIND_SHIFT, Texts, declared_numbers, fields_of, key_of
from pipeline.identity.flags import flags_of
from pipeline.identity.numbers import is_imo
from pipeline.kernels import kernel
from pipeline.settings import Settings, setting
from pipeline.stage.batch import Batch
from pipeline.stage.fleet import FleetBatch, FleetStage
from pipeline.state.arrays import chosen, concatenated, conformed, runs_of
from pipeline.state.declared import array, per_track
from pipeline.tracks.steps import APPEND
from pipeline.tracks.stopped import LONG_STEP_MS
from pipeline.units import MINUTE_MS

_READABLE = re.compile(r"[\w .,'&()/+-]+")
_ALIKE = 0.85
"""Names that are this alike differ by a letter or two."""
_CLAIM = np.dtype(
    [*((name, "i8") for name in ("key", "identity", "since", "t", "heard_ms")), ("lat", "f8"), ("lon", "f8")]
)
_KNOWN = np.dtype([("imo", "i4"), ("mmsi", "i8"), ("name", NOTICE["name"])])


@dataclass(frozen=True)
class IdentityChangeSettings(Settings):
    identity_min: float = setting(
        30.0,
        "A ship must be heard under a name and IMO number for this long. It sends them every 6 minutes, so a garbled "
        "message is put right sooner.",
        low=1,
        high=1440,
    )


class Hulls(FleetStage):
    """Every identity that each IMO number has had, oldest first. Only one that is new is a change."""

    name = "hulls"
    _known = array(_KNOWN)
    _waiting = array(NOTICE)

    def feed(self, batch: FleetBatch) -> list[pa.Table | None]:
        waiting = concatenated([self._waiting, chosen(batch.notices, batch.notices["news"] == DECLARED)])
        due, self._waiting = waiting[waiting["t"] < batch.watermark_t], waiting[waiting["t"] >= batch.watermark_t]
        if not len(due):
            return []
        due = due[np.lexsort((due["track_start"], due["mmsi"], due["t"]))]
        earlier = self._known[np.isin(self._known["imo"], due["imo"])]
        both = concatenated([earlier, conformed(due, _KNOWN)])
        seen, newest, added, changes = set(), dict[int, int](), [], []
        for row, (imo, mmsi, name) in enumerate(both.tolist()):
            if (identity := (imo, mmsi, _plain(name.decode(errors="ignore")))) not in seen:
                if row >= len(earlier):
                    added.append(row)
                    changes += [(row - len(earlier), newest[imo])] if imo in newest else []
                seen.add(identity)
                newest[imo] = row
        self._known = concatenated([self._known, both[added]])
        new, old = np.array(changes, np.int64).reshape(-1, 2).repeat(2, axis=0).T
        return [_rows(due[new], both[old])] if changes else []


class IdentityChange(Alert):
    name, title = "identity_change", "Identity change"
    meaning = "A ship reports a new name, flag or MMSI under an IMO number that was heard before."
    settings_type = IdentityChangeSettings
    fleet_stage, needs_windows = Hulls, False
    severities = (
        Severity(
            INFO,
            "The name under IMO {c.imo} went from {c.other_name} to {c.name}, which looks like another spelling.",
            lambda c: c.mmsi == c.other_mmsi and c.is_alike,
        ),
        Severity(LOW, "IMO {c.imo} was {c.other_name}, and is now {c.name}.", lambda c: c.mmsi == c.other_mmsi),
        Severity(
            HIGH,
            "IMO {c.imo} was {c.other_name} of {c.old_flag}, and is now {c.name} of {c.new_flag}.",
            lambda c: c.old_flag != c.new_flag and not c.is_alike,
        ),
        Severity(LOW, "IMO {c.imo} had the MMSI {c.other_mmsi} of {c.old_flag}, and now has {c.mmsi} of {c.new_flag}."),
    )
    _claims = per_track(_CLAIM)

    def detect(self, batch: Batch) -> None:
        steps = batch.tracked.steps
        if not len(steps) or not batch.slots:
            return
        self.make_room(batch.slots)
        is_new, run = runs_of(steps["row"]["name"], steps["slot"])
        keys, known = steps["row"]["name"][is_new], self._claims[steps["slot"][is_new]]
        identities, unread = known["identity"].copy(), (keys != known["key"]) & (steps["slot"][is_new] >= 0)
        identities[unread] = [_identity_in(key, batch.names) for key in keys[unread].tolist()]
        found, claims = np.empty(len(steps), np.int64), np.empty(len(steps), _CLAIM)
        settled_ms = round(self.settings.identity_min * MINUTE_MS)
        if count := _settle(steps, run, identities, settled_ms, self._claims, found, claims):
            steps, claims = steps[found[:count]], claims[:count]
            notices = notices_of(DECLARED, steps["row"])
            notices[["since", "lat", "lon"]] = claims[["since", "lat", "lon"]]
            notices[["track_start", "ordinal"]] = steps[["track_start", "ordinal"]]
            notices["imo"] = declared_numbers("imo", steps["row"]["name"], batch.names, 0)
            notices["name"] = encoded(steps["row"]["name"], batch.names)
            batch.out.send(notices)


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name.upper()))


def _identity_in(key: int, texts: Texts) -> int:
    """A key for a declaration's IMO number and name together. It is 0 unless a ship declared both well."""
    name, imo, *_ = fields_of(texts.get(key, ""))
    is_believed = imo and not key >> KIND_SHIFT and is_imo(int(imo)) and _READABLE.fullmatch(name)
    return key_of(f"{imo}/{_plain(name)}") if is_believed else 0


@kernel
def _settle(
    steps: np.ndarray,
    run: np.ndarray,
    identities: np.ndarray,
    settled_ms: int,
    all_claims: np.ndarray,
    found: np.ndarray,
    out: np.ndarray,
) -> int:
    """Lists the steps with which a track has been heard under one identity for long enough."""
    count = 0
    for index in range(len(steps)):
        step, identity = steps[index], identities[run[index]]
        if step["action"] == APPEND:
            row, claim = step["row"], all_claims[step["slot"]]
            if step["first"] or identity != claim["identity"]:
                claim["identity"], claim["heard_ms"] = identity, 0
                claim["since"], claim["lat"], claim["lon"] = row["t"], row["lat"], row["lon"]
            elif identity and claim["heard_ms"] < settled_ms:
                claim["heard_ms"] += min(row["t"] - claim["t"], LONG_STEP_MS)
                if claim["heard_ms"] >= settled_ms:
                    found[count], out[count] = index, claim
                    count += 1
            claim["t"], claim["key"] = row["t"], row["name"]
    return count


def _rows(new: np.ndarray, old: np.ndarray) -> pa.Table:
    """Each change comes twice, for the two versions of its event. It lasts for as long as it took to be believed."""
    spans, names, old_names = np.zeros(len(new), SPAN), decoded(new["name"]), decoded(old["name"])
    spans[["start", "end", "lat", "lon"]] = new[["since", "t", "lat", "lon"]]
    spans[["end_lat", "end_lon", "end_m", "confidence"]] = np.nan
    spans["closed"][1::2] = True
    pairs = [(_plain(one or ""), _plain(other or "")) for one, other in zip(names, old_names, strict=True)]
    return with_facts(
        span_rows(spans, new, names, IdentityChange.name, other_mmsi=old["mmsi"], other_name=old_names),
        imo=new["imo"],
        is_alike=[SequenceMatcher(None, one, other).ratio() >= _ALIKE for one, other in pairs],
        old_flag=flags_of(old["mmsi"]).fill_null("no flag"),
        new_flag=flags_of(new["mmsi"]).fill_null("no flag"),
    )
