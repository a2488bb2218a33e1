// From the columns that Python sends to rows and series, and finding one's way in those.

/** @template Row @param {Columns} columns @returns {Row[]} */
export function rowsOf(columns) {
  const [names, values] = [Object.keys(columns), Object.values(columns)];
  const blank = Object.fromEntries(names.map((name) => [name, /** @type {unknown} */ (null)]));
  return (values[0] ?? []).map((_, i) => {
    const row = { ...blank };
    for (let column = 0; column < names.length; column++) row[names[column]] = values[column][i];
    return /** @type {Row} */ (row);
  });
}

/** Columns that came as steps are summed up, and codes become names. @template {Series} S @param {Record<string, any>} sent @returns {S} */
export function seriesOf(sent) {
  /** @param {{steps: number[], unit: number}} column */
  const summed = ({ steps, unit }) => {
    let sum = 0;
    return steps.map((step) => {
      sum += step;
      return sum * unit;
    });
  };
  const columns = Object.entries(sent).map(([name, column]) => [
    name,
    column.steps ? summed(column) : (column.codes?.map((/** @type {number} */ code) => column.names[code]) ?? column),
  ]);
  return Object.fromEntries(columns);
}

/** @template {Series} S @param {S} series @param {string} track @returns {S} */
export function ofTrack(series, track) {
  const at = series.tracks.indexOf(track);
  const [from, to] = at < 0 ? [0, 0] : series.offsets.slice(at, at + 2);
  const columns = Object.entries(series).map(([name, column]) => [name, column.slice(from, to)]);
  return { ...Object.fromEntries(columns), tracks: [track], offsets: [0, to - from] };
}

/** @template Item @param {Item[]} items @param {(item: Item) => number} measure @returns {Item | undefined} */
export function least(items, measure) {
  let [best, lowest] = [items[0], Infinity];
  for (const item of items) if (measure(item) < lowest) [best, lowest] = [item, measure(item)];
  return best;
}

/** Unknown values come last either way. @template Row @param {Row[]} rows @param {(row: Row) => any} key */
export function sorted(rows, key, descending = false) {
  const keyed = rows.map((row) => ({ row, by: key(row) ?? null }));
  keyed.sort(({ by: a }, { by: b }) =>
    a === b ? 0 : a === null ? 1 : b === null ? -1 : a < b !== descending ? -1 : 1,
  );
  return keyed.map(({ row }) => row);
}
