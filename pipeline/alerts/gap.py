"""`gap`: a track is silent for long. It joins the notices that the track was lost and that it is back."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pipeline.alerts.alert import HIGH, INFO, LOW, USUAL, Alert, Severity
from pipeline.alerts.context import AlertContext
from pipeline.event_time.times import END_T
from pipeline.events.notices import BACK, HEARD, LOST, NOTICE, OVERDUE, decoded
from pipeline.events.spans import SPAN, apart_m, span_rows, with_facts
from pipeline.geo import distance_m
from pipeline.identity.crafts import FISHER, FISHING_TYPE, YACHT
from pipeline.places.ports import SHELTERED_M
from pipeline.places.shore import shore_m
from pipeline.reception.hearings import Hearings
from pipeline.reception.losses import Losses
from pipeline.reception.reception import EVIDENCE, JUDGED_MS, WORKING_KN, Reception
from pipeline.reception.signals import ABRUPT, FADING, STEADY
from pipeline.settings import Settings, setting
from pipeline.stage.batch import Batch
from pipeline.stage.fleet import FleetBatch, FleetStage
from pipeline.stage.stage import Setup
from pipeline.state.arrays import blank, chosen, concatenated, conformed
from pipeline.state.declared import Stateful, array, number
from pipeline.tracks.settings import TrackSettings
from pipeline.units import DAY_MS, HOUR_MS
from pipeline.usual.habit import Habit
from pipeline.usual.passages import UNDER_WAY_KN

_SOON_MS = DAY_MS
"""A vessel that is back later than this may have made a whole trip beyond the feed's range."""
_FAR_M = 30_000
"""Most receivers hear a fishing vessel to this range, so one that is first heard beyond it has left unheard."""
_FALLS_SILENT = Habit("gap", did="fell silent", least_share=0.15, by_heading=True)
_TRACK = ["mmsi", "track_start", "ordinal"]
_KEY = [*_TRACK, "since"]
_SILENCE = np.dtype(
    [
        ("lost", NOTICE),
        ("evidence", EVIDENCE),
        ("at_sea", "?"),
        ("overdue", "?"),
        ("opened", "?"),  # its open version has been written
        ("certain", "?"),  # no late report can make it too short any more
        ("judged", "?"),  # its evidence is final
        ("counted", "?"),  # towards what is usual
        ("heard_before", "i4"),  # for a fishing vessel in port: the vessels that were heard in its area
        ("sailed_unheard", "?"),
    ]
)
_RETURN = np.dtype([*((name, "i8") for name in ("t", "since", *_TRACK)), ("lat", "f8"), ("lon", "f8")])


@dataclass(frozen=True)
class GapSettings(Settings):
    gap_h: float = setting(6.0, "A silence this long is a `gap`, as at Global Fishing Watch.", low=0.1, high=8760)

    @property
    def gap_ms(self) -> int:
        return round(self.gap_h * HOUR_MS)


class Silences(FleetStage):
    name = "gaps"
    _silences = array(_SILENCE)
    _returns = array(_RETURN)
    _last_t = number(0)
    """The newest report of a lost track. At the end of the input all are lost, so it is the input's last."""

    def __init__(self, setup: Setup) -> None:
        self._gap_ms = setup.get(GapSettings).gap_ms
        self._forget_ms = round(setup.get(TrackSettings).forget_days * DAY_MS)
        self._reception = Reception()

    def parts(self) -> dict[str, Stateful]:
        return {"reception": self._reception}

    def feed(self, batch: FleetBatch) -> list[pa.Table | None]:
        self._add(batch.notices)
        return [self._advance(batch)]

    def _add(self, notices: np.ndarray) -> None:
        news = notices["news"]
        self._reception.hear(chosen(notices, news == HEARD))
        self._returns = concatenated([self._returns, conformed(chosen(notices, news == BACK), _RETURN)])
        overdue = chosen(notices, news == OVERDUE)
        self._lose(concatenated([chosen(notices, news == LOST), overdue[~overdue["ended"]]]))
        rows = self._find(overdue)
        self._silences["overdue"][rows[rows >= 0]] = True

    def _advance(self, batch: FleetBatch) -> pa.Table | None:
        until_t, end_t = batch.watermark_t, self._last_t if batch.is_last else END_T
        silences, backs = self._silences, self._next_returns()
        since = silences["lost"]["since"]
        over_t = np.minimum(backs["t"], np.minimum(since + self._forget_ms, end_t))
        is_gap = over_t - np.maximum(since, backs["since"]) >= self._gap_ms
        certain = is_gap & (since + self._gap_ms < until_t)
        silences["certain"] = certain

        is_evident = is_gap & (silences["overdue"] | (backs["t"] < END_T))  # it is still silent, or back already
        opens = ~silences["opened"] & (certain | (is_evident & batch.is_live))
        self._judge(opens, since + min(self._gap_ms, JUDGED_MS), is_final=False)
        opened, judged_t = silences[opens], np.minimum(over_t, since + JUDGED_MS)
        self._judge(due := is_gap & (judged_t < until_t), judged_t, is_final=True)
        silences["opened"] |= opens
        for row in np.flatnonzero(due & ~silences["judged"] & _are_fishers_in_port(silences)):
            silences["heard_before"][row] = self._reception.heard_around(silences["lost"][row], judged_t[row])[0]
        silences["judged"] |= due
        batch.marks.append(self._marks(np.maximum(judged_t, since + self._gap_ms)))

        is_over = over_t < until_t
        closes = is_over & silences["opened"]
        for row in np.flatnonzero(closes & (backs["t"] == over_t) & _are_fishers_in_port(silences)):
            silences["sailed_unheard"][row] = self._sailed_unheard(silences[row], backs[row])
        self._silences = chosen(silences, ~is_over) if is_over.any() else silences
        self._returns = self._returns[self._returns["t"] + JUDGED_MS >= until_t]
        self._reception.forget(until_t)
        return _rows(opened, silences[closes], backs[closes], over_t[closes], self._gap_ms)

    def _marks(self, known_t: np.ndarray) -> np.ndarray:
        """Of the silences that say something of reception. An outage does not, nor does switching off at a berth."""
        silences = self._silences
        is_new = silences["judged"] & silences["certain"] & ~silences["counted"]
        silences["counted"] |= is_new
        was_out = silences["at_sea"] | (silences["lost"]["speed_kn"] >= UNDER_WAY_KN)
        lost = silences["lost"][rows := np.flatnonzero(is_new & was_out & ~silences["evidence"]["outage"])]
        return _FALLS_SILENT.marks(
            known_t[rows], lost["mmsi"], lost["lat"], lost["lon"], lost["ship_type"], _courses(lost)
        )

    def _sailed_unheard(self, silence: np.void, back: np.void) -> bool:
        """It is next heard far out at sea, although the feed that heard it in port would have heard it leave."""
        lost = silence["lost"]
        return bool(
            distance_m(lost["lat"], lost["lon"], back["lat"], back["lon"]) >= _FAR_M
            and shore_m([back["lat"]], [back["lon"]])[0] >= SHELTERED_M
            and not self._reception.was_down(lost, int(back["t"]), int(silence["heard_before"]))
        )

    def _lose(self, lost: np.ndarray) -> None:
        """A silence may be told of twice. The notice that came with the end of the track piece knows more."""
        lost = lost[np.argsort(lost["ended"], kind="stable")]
        lost = lost[list({key: row for row, key in enumerate(lost[_KEY].tolist())}.values())]
        rows, self._last_t = self._find(lost), int(lost["since"].max(initial=self._last_t))
        again = (rows >= 0) & lost["ended"]
        self._silences["lost"][rows[again]] = lost[again]
        if len(lost := lost[rows < 0]):
            new = np.zeros(len(lost), _SILENCE)
            new["lost"], new["at_sea"] = lost, shore_m(lost["lat"], lost["lon"], most_m=2 * SHELTERED_M) >= SHELTERED_M
            self._silences = concatenated([self._silences, new])

    def _find(self, notices: np.ndarray) -> np.ndarray:
        """The row of each notice's silence, or -1."""
        lost = self._silences["lost"]
        alike = np.flatnonzero(np.isin(lost["since"], notices["since"]))
        known = dict(zip(lost[alike][_KEY].tolist(), alike.tolist(), strict=True))
        return np.array([known.get(key, -1) for key in notices[_KEY].tolist()], np.int64)

    def _judge(self, which: np.ndarray, until_t: np.ndarray, is_final: bool) -> None:
        silences = self._silences
        is_in_doubt = ~silences["judged"] & silences["at_sea"] & (silences["lost"]["signal"] > FADING)
        for row in np.flatnonzero(which & is_in_doubt):
            silences["evidence"][row] = self._reception.evidence(silences["lost"][row], int(until_t[row]), is_final)

    def _next_returns(self) -> np.ndarray:
        """For each silence, the first return of its track after it began."""
        lost, returns = self._silences["lost"], self._returns
        found = blank(len(lost), _RETURN, {"t": END_T})
        rows = np.flatnonzero(np.isin(lost["mmsi"], returns["mmsi"]))
        if len(rows):
            times = np.append(returns["t"], lost["since"][rows])
            tracks = np.array([np.append(returns[name], lost[name][rows]) for name in _TRACK])
            # At equal times a return sorts first: it is the report after which this silence began.
            order = np.lexsort((times, *tracks))
            is_return, places = order < len(returns), np.arange(len(order))
            following = np.minimum.accumulate(np.where(is_return, places, len(order))[::-1])[::-1]
            has_one = ~is_return & (following < len(order))
            own, other = order[has_one], order[following[has_one]]
            same = (tracks[:, own] == tracks[:, other]).all(axis=0)
            found[rows[own[same] - len(returns)]] = returns[other[same]]
        return found


def _is_weak(c: AlertContext) -> bool:
    """A vessel on passage whose last reports thinned out a little has left the range, unless more speaks against it."""
    return c.weak or (
        c.thinning and c.on_passage and not (c.soon_back or c.is_rare or (c.craft == FISHER and c.closed_zone))
    )


def _is_covered(c: AlertContext) -> bool:
    """Where silences are usual, good reception counts only if the signal stopped at once and most get through."""
    return c.is_rare or (c.covered and not (c.is_usual and (2 * c.usual.times >= c.usual.passages or not c.abrupt)))


def _is_unexplained(c: AlertContext) -> bool:
    """It stopped and started as if switched, or it was fishing among neighbours that were still heard."""
    return (c.soon_back and (c.abrupt or c.heard_ahead)) or (
        c.craft == FISHER and c.neighbours and (c.closed_zone or not c.on_passage)
    )


class Gap(Alert):
    name, title = "gap", "Gap"
    meaning = "A vessel is silent for hours."
    settings_type = GapSettings
    fleet_stage, needs_windows = Silences, False
    habit = _FALLS_SILENT
    severities = (
        Severity(INFO, "Reports that came late showed that it was not silent for so long.", lambda c: c.withdrawn),
        Severity(
            LOW,
            "A fishing vessel fell silent {c.where} and sailed unheard, to be heard next {c.apart} away at sea.",
            lambda c: c.sailed_unheard and c.craft == FISHER,
        ),
        Severity(INFO, "It fell silent {c.where}.", lambda c: c.is_inshore or c.is_in_port),
        Severity(INFO, "Its MMSI went on reporting from another position.", lambda c: c.elsewhere),
        Severity(INFO, "Its signal was faint or fading before it was lost, as at the edge of reception.", _is_weak),
        Severity(INFO, "The feed heard hardly any other vessel in the area either.", lambda c: c.outage),
        Severity(
            HIGH,
            "A well-heard fishing vessel fell silent near the closed zone {c.closed_zone}.",
            lambda c: (
                c.craft == FISHER
                and c.closed_zone
                and (c.covered or c.is_rare or (_is_unexplained(c) and not c.is_usual))
            ),
        ),
        Severity(
            INFO,
            "It is a yacht, whose weak transmitter is soon out of range and may be switched off.",
            lambda c: c.craft == YACHT and not c.soon_back,
        ),
        Severity(LOW, "A {c.craft} fell silent {c.offshore}, where the feed hears others well.", _is_covered),
        USUAL,
        Severity(LOW, "A well-heard {c.craft} fell silent {c.offshore} without fading.", _is_unexplained),
        Severity(INFO, "The feed hears few vessels where it was going, so it may have left its range."),
    )

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._hearings, self._losses = (
            Hearings(self.settings.gap_ms),
            Losses(self.settings.gap_ms, setup.models.classes),
        )

    def parts(self) -> dict[str, Stateful]:
        return {"hearings": self._hearings, "losses": self._losses}

    def detect(self, batch: Batch) -> None:
        if len(batch.windows):
            batch.out.send(self._losses.follow(batch))
        if len(batch.tracked.steps):
            batch.out.send(self._hearings.follow(batch.tracked.steps, batch.slots))
        if len(batch.tracked.silent_ms):
            batch.out.send(self._losses.pass_time(batch.tracked.silent_ms, batch.names))


def _are_fishers_in_port(silences: np.ndarray) -> np.ndarray:
    """Those that were heard well, at rest."""
    lost = silences["lost"]
    fishes = (lost["ship_type"] == FISHING_TYPE) | lost["fishes"]
    return (
        fishes
        & ~silences["at_sea"]
        & (lost["speed_kn"] < UNDER_WAY_KN)
        & (lost["signal"] > FADING)
        & ~lost["elsewhere"]
    )


def _courses(lost: np.ndarray) -> np.ndarray:
    return np.where(lost["speed_kn"] >= UNDER_WAY_KN, lost["course_deg"], np.nan)


def _rows(
    opened: np.ndarray, closed: np.ndarray, backs: np.ndarray, over_t: np.ndarray, gap_ms: int
) -> pa.Table | None:
    if not len(opened) + len(closed):
        return None
    silences = concatenated([opened, closed])
    lost, spans = silences["lost"], np.zeros(len(silences), SPAN)
    spans[["start", "lat", "lon"]] = lost[["since", "lat", "lon"]]
    spans[["end_lat", "end_lon", "confidence"]] = np.nan
    ends, is_back = spans[len(opened) :], backs["t"] == over_t
    ends["closed"], ends["end"], ends["cut_short"] = True, over_t, ~is_back
    ends["end_lat"][is_back], ends["end_lon"][is_back] = backs["lat"][is_back], backs["lon"][is_back]
    ends["end_m"] = np.where(is_back, apart_m(ends), np.nan)
    return with_facts(
        span_rows(spans, lost, decoded(lost["name"]), "gap", previous_activity=decoded(lost["activity"])),
        known_t=lost["since"] + gap_ms,
        course_deg=_courses(lost),
        withdrawn=spans["closed"] & ~silences["certain"],
        soon_back=np.append(np.zeros(len(opened), np.bool_), is_back & (over_t - ends["start"] <= _SOON_MS)),
        weak=lost["signal"] <= FADING,
        thinning=(lost["signal"] == STEADY) & ~lost["sparse"],
        on_passage=lost["speed_kn"] >= WORKING_KN,
        sailed_unheard=silences["sailed_unheard"],
        abrupt=lost["signal"] == ABRUPT,
        elsewhere=lost["elsewhere"],
        fishes=lost["fishes"],
        **{name: silences["evidence"][name] for name in EVIDENCE.names or ()},
    )
