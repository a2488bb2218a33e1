"""The stage that writes `events`: each row gets its flag and place, and an alert its severity and reason."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from pipeline.alerts.alert import INFO, Severity
from pipeline.alerts.catalogue import ALERTS, OFF, AlertSettings
from pipeline.alerts.context import AlertColumns, AlertContext, positions
from pipeline.alerts.user_rules import RULE_SEVERITY
from pipeline.events.table import EVENTS
from pipeline.identity.declarations import key_of
from pipeline.identity.flags import flags_of
from pipeline.places.zones import Zones
from pipeline.stage.batch import Batch
from pipeline.stage.stage import Setup, Stage
from pipeline.state.declared import array
from pipeline.tables import Table

_SEVERITIES = {alert.name: alert.severities for alert in ALERTS}


class EventRows(Stage):
    name, settings_type, needs_windows = "event_rows", AlertSettings, False
    _unannounced = array(np.int64)
    """Keys of the ids of the open events of alerts that were switched off when they opened."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._gazetteer, self._zones, self._chosen = setup.gazetteer, setup.get(Zones), self.settings.chosen_severities

    @classmethod
    def tables(cls, classes: tuple[str, ...]) -> list[Table]:
        return [EVENTS]

    def feed(self, batch: Batch) -> None:
        batch.out.add(EVENTS, self.completed(batch.alerts, batch.activity_rows))

    def completed(self, alerts: Sequence[tuple[str, pa.Table]], activities: pa.Table | None = None) -> pa.Table | None:
        """`alerts` are names with rows, which may have further columns from `with_facts`."""
        alerts = [(name, wanted) for name, rows in alerts if len(wanted := self._switched_on(name, rows))]
        tables = [] if activities is None else [activities]
        tables += [rows.select(EVENTS.schema.names) for _, rows in alerts]
        if not tables:
            return None
        rows = pa.concat_tables(tables)
        # Both versions of an event have one position, which is looked up once.
        spots, spot_of = np.unique(np.array([1, 1j]) @ positions(rows), return_inverse=True)
        where = self._gazetteer.locate(spots.real, spots.imag)[spot_of]
        verdicts: list[tuple[str | None, str | None]] = [(None, None)] * len(activities or ())
        for name, own in alerts:
            columns = AlertColumns(own, where[len(verdicts) :][: len(own)], self._zones)
            verdicts += [self._verdict(name, AlertContext(columns, row)) for row in range(len(own))]
        severities, reasons = zip(*verdicts, strict=True)
        return _with(
            rows,
            flag=flags_of(rows["mmsi"].to_numpy()),
            shore_m=where["shore_m"],
            place=pa.array(self._gazetteer.describe(spots.real, spots.imag)).take(spot_of),
            severity=severities,
            reason=reasons,
        )

    def _verdict(self, alert: str, context: AlertContext) -> tuple[str, str]:
        rules: Sequence[Severity] = _SEVERITIES.get(alert) or RULE_SEVERITY
        rule, chosen = next(rule for rule in rules if rule.applies(context)), self._chosen.get(alert, OFF)
        return rule.level if rule.level == INFO or chosen == OFF else chosen, rule.reason.format(c=context)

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


def _with(rows: pa.Table, **columns: Any) -> pa.Table:
    for name, values in columns.items():
        field = EVENTS.schema.field(name)
        values = values if isinstance(values, pa.Array) else pa.array(values, field.type)
        rows = rows.set_column(EVENTS.schema.get_field_index(name), field, values)
    return rows
