"""The stage that writes `events`: each row gets its flag and place, and an alert its severity, reason and case."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from pipeline.alerts.alert import INFO, USUAL, Alert, Severity
from pipeline.alerts.cases import Cases
from pipeline.alerts.catalogue import ALERTS, OFF, AlertSettings
from pipeline.alerts.context import AlertColumns, AlertContext, positions
from pipeline.alerts.user_rules import RULE_SEVERITY
from pipeline.events.parcels import packed, records_of
from pipeline.events.table import EVENTS
from pipeline.identity.declarations import key_of
from pipeline.identity.flags import flags_of
from pipeline.places.zones import Zones
from pipeline.stage.batch import Batch
from pipeline.stage.stage import Setup, Stage
from pipeline.state.declared import Stateful, array
from pipeline.tables import Table
from pipeline.units import DAY_MS, HOUR_MS
from pipeline.usual.habit import Habit
from pipeline.usual.table import USUAL_COUNTS

HABITS = {alert.name: alert.habit for alert in ALERTS if alert.habit}
_BUILT_IN = {alert.name: alert for alert in ALERTS}
_JUDGED = ("severity", "reason", "case_id", "repeats", "is_raised")


class EventRows(Stage):
    name, settings_type, needs_windows = "event_rows", AlertSettings, False
    _unannounced = array(np.int64)
    """Keys of the ids of the open events of alerts that were switched off when they opened."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._gazetteer, self._zones, self._chosen = setup.gazetteer, setup.get(Zones), self.settings.chosen_severities
        self._cases = Cases(round(self.settings.case_days * DAY_MS))

    def parts(self) -> dict[str, Stateful]:
        return {"cases": self._cases}

    @classmethod
    def tables(cls, classes: tuple[str, ...]) -> list[Table]:
        """The fleet writes the second."""
        return [EVENTS, USUAL_COUNTS]

    def feed(self, batch: Batch) -> None:
        """The rows of an alert that has a habit are completed by the fleet, which has the counts."""
        for name, rows in batch.alerts:
            if name in HABITS:
                batch.out.send(_marks(HABITS[name], rows))
                batch.out.send(packed(records_of(name, rows)))
        own = [(name, rows) for name, rows in batch.alerts if name not in HABITS]
        batch.out.add(EVENTS, self.completed(own, batch.activity_rows))

    def completed(self, alerts: Sequence[tuple[str, pa.Table]], activities: pa.Table | None = None) -> pa.Table | None:
        """`alerts` are names with rows, which may have further columns from `with_facts`."""
        alerts = [(name, wanted) for name, rows in alerts if len(wanted := self._switched_on(name, rows))]
        tables = [] if activities is None else [activities.select(EVENTS.schema.names)]
        tables += [rows.select(EVENTS.schema.names) for _, rows in alerts]
        if not tables:
            return None
        rows = pa.concat_tables(tables)
        # Both versions of an event have one position, which is looked up once.
        spots, spot_of = np.unique(np.array([1, 1j]) @ positions(rows), return_inverse=True)
        where = self._gazetteer.locate(spots.real, spots.imag)[spot_of]
        judged: list[tuple[Any, ...]] = [(None,) * len(_JUDGED)] * len(activities or ())
        for name, own in alerts:
            columns = AlertColumns(own, where[len(judged) :][: len(own)], self._zones)
            verdicts = [self._verdict(name, AlertContext(columns, row, HABITS.get(name))) for row in range(len(own))]
            pause_ms = _BUILT_IN.get(name, Alert).longest_case_pause_h * HOUR_MS
            cases = self._cases.columns(own, [severity for severity, _ in verdicts], pause_ms)
            judged += [(*verdict, *case) for verdict, case in zip(verdicts, cases, strict=True)]
        return _with(
            rows,
            flag=flags_of(rows["mmsi"].to_numpy()),
            shore_m=where["shore_m"],
            place=pa.array(self._gazetteer.describe(spots.real, spots.imag)).take(spot_of),
            **dict(zip(_JUDGED, zip(*judged, strict=True), strict=True)),
        )

    def _verdict(self, alert: str, context: AlertContext) -> tuple[str, str]:
        rules: Sequence[Severity] = _BUILT_IN[alert].severities if alert in _BUILT_IN else RULE_SEVERITY
        rule, chosen = next(rule for rule in rules if rule.applies(context)), self._chosen.get(alert, OFF)
        reason = rule.reason.format(c=context)
        if context.habit and (rule.level != INFO or rule is USUAL):
            reason = f"{reason} {context.habit.evidence(context.usual)}".rstrip()
        return rule.level if rule.level == INFO or chosen == OFF else chosen, reason

    def _switched_on(self, alert: str, rows: pa.Table) -> pa.Table:
        """Both versions of an event are written or neither is, even if its alert is switched on or off in between."""
        is_off = self._chosen.get(alert) == OFF
        if not is_off and not len(self._unannounced):
            return rows
        keys = np.array([key_of(each) for each in rows["event_id"].to_pylist()], np.int64)
        is_closed = rows["is_closed"].to_numpy()
        if is_off:
            self._unannounced = np.union1d(self._unannounced, keys[~is_closed])
        is_wanted = ~np.isin(keys, self._unannounced)
        self._unannounced = np.setdiff1d(self._unannounced, keys[is_closed])
        return rows.filter(is_wanted)


def _marks(habit: Habit, rows: pa.Table) -> np.ndarray:
    counts = rows["counts"].to_numpy() if "counts" in rows.column_names else True
    opened = rows.filter(~rows["is_closed"].to_numpy() & counts)
    courses = opened["course_deg"].to_numpy() if habit.by_heading else np.nan
    lat, lon = positions(opened, habit.at)
    ship_types = opened["ship_type"].fill_null(0).to_numpy()
    return habit.marks(opened["known_t"].to_numpy(), opened["mmsi"].to_numpy(), lat, lon, ship_types, courses)


def _with(rows: pa.Table, **columns: Any) -> pa.Table:
    for name, values in columns.items():
        field = EVENTS.schema.field(name)
        values = values if isinstance(values, pa.Array) else pa.array(values, field.type)
        rows = rows.set_column(EVENTS.schema.get_field_index(name), field, values)
    return rows
