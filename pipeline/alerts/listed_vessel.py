"""`listed_vessel`: a vessel on one of the user's lists is heard. It lasts until the vessel falls silent."""

import numpy as np
import pyarrow as pa

from pipeline.alerts.alert import HIGH, INFO, LOW, Severity
from pipeline.alerts.episodes import EpisodeLimits
from pipeline.alerts.rules import Rule, RuleAlert
from pipeline.events.spans import with_facts
from pipeline.identity.watch_lists import Listing, WatchLists
from pipeline.stage.batch import Batch
from pipeline.stage.stage import Setup
from pipeline.units import HOUR_MS


class ListedVessel(RuleAlert):
    name, title = "listed_vessel", "Listed vessel"
    meaning = "A vessel on one of your sanctions, IUU or watch lists is heard."
    severities = (
        Severity(LOW, "It no longer matches the list that it was on.", lambda c: not c.listed),
        Severity(
            INFO, "Its MMSI is on the list {c.lists}, but for a ship with another IMO number.", lambda c: c.other_imo
        ),
        Severity(HIGH, "Its IMO number is on the list {c.lists}{c.listed_as}.", lambda c: c.by_imo),
        Severity(HIGH, "Its MMSI is on the list {c.lists}{c.listed_as}."),
    )

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._lists = setup.get(WatchLists)

    def rules(self) -> dict[str, Rule]:
        """A garbled IMO number, which the next message puts right, ends nothing."""
        return {"listed": Rule(lambda r: r.of_windows(self._listing(r.batch).listed), EpisodeLimits(0, HOUR_MS))}

    def detect(self, batch: Batch) -> pa.Table | None:
        return super().detect(batch) if len(self._lists.entries) or self.any_active else None

    def rows(self, batch: Batch, episodes: np.ndarray) -> pa.Table:
        listing = Listing(*(column[episodes["window"]] for column in self._listing(batch)))
        facts = {name: getattr(listing, name) for name in ("listed", "by_imo", "other_imo", "lists")}
        names = [f", as {name}" if name else "" for name in listing.name]
        return with_facts(batch.rows(episodes, self.name), **facts, listed_as=names)

    def _listing(self, batch: Batch) -> Listing:
        return self._lists.match(batch.windows.headers["mmsi"], batch.imos)
