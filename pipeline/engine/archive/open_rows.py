"""A backfill writes only closed events. It keeps the open ones, for a live job that carries on from it to announce."""

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.stage.outputs import Outputs
from pipeline.state.arrays import Arrays
from pipeline.state.declared import Stateful
from pipeline.state.stored import table_array, table_in
from pipeline.tables import Table

_PARTS_AT_ONCE = 64


class OpenRows(Stateful):
    def __init__(self, tables: list[Table]) -> None:
        self._tables = {table.name: table for table in tables if "is_closed" in table.schema.names}
        self._parts = {name: [table.schema.empty_table()] for name, table in self._tables.items()}

    def note(self, out: Outputs) -> Outputs:
        for name, parts in self._parts.items():
            parts += out.tables.get(name, [])
            if len(parts) > _PARTS_AT_ONCE:
                self._still_open(name)
        return out

    def announce(self, out: Outputs) -> None:
        for name, table in self._tables.items():
            out.add(table, self._still_open(name))

    def state(self) -> Arrays:
        return {name: table_array(self._still_open(name)) for name in self._tables}

    def load(self, state: Arrays) -> None:
        self._parts |= {name: [self._tables[name].conform(table_in(rows))] for name, rows in state.items()}

    def _still_open(self, name: str) -> pa.Table:
        rows, identity = pa.concat_tables(self._parts[name]), self._tables[name].key[0]
        closed = rows[identity].filter(rows["is_closed"]).combine_chunks()
        self._parts[name] = [rows := rows.filter(pc.invert(pc.is_in(rows[identity], closed))).combine_chunks()]
        return rows
