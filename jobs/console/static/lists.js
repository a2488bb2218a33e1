// The list under the map: alerts, events, vessels or ports, a page at a time.

import { sorted } from "./columns.js";
import { byId, fill } from "./dom.js";
import { eventColumns } from "./events.js";
import { ageOf } from "./feed.js";
import { orderOf, tabOf } from "./filters.js";
import { typeLabel } from "./palette.js";
import { fillTable, PAGE_ROWS, pageOf } from "./table.js";
import { go, link, opening } from "./view.js";
import { counted, tenths, whole, words } from "./words.js";

/** @param {Folder} folder @returns {Column<Vessel>[]} */
const vesselColumns = (folder) => [
  { heading: "Name", sort: "name", show: (v) => v.name },
  { heading: "MMSI", sort: "mmsi", show: (v) => v.mmsi },
  { heading: "Flag", sort: "flag", show: (v) => v.flag },
  { heading: "Declares", sort: "declared_type", show: (v) => words(v.declared_type) },
  { heading: "Behaves as", sort: "vessel_type", show: (v) => [words(v.vessel_type), v.mismatch && " (contradicts)"] },
  { heading: "Last activity", sort: "activity", show: (v) => typeLabel(folder, v.activity) },
  { heading: "Knots", sort: "sog", show: (v) => tenths(v.sog), className: "number" },
  { heading: "Heard", sort: "timestamp", show: (v) => ageOf(folder, v.timestamp) },
];

/** @type {Column<Port>[]} */
const PORT_COLUMNS = [
  { heading: "Port", sort: "port", show: (p) => p.port },
  { heading: "Country", sort: "country", show: (p) => p.country },
  { heading: "Calls", sort: "calls", show: (p) => whole(p.calls), className: "number" },
  { heading: "Waiting", sort: "waiting", show: (p) => whole(p.waiting), className: "number" },
  { heading: "At a berth", sort: "berthed", show: (p) => whole(p.berthed), className: "number" },
  { heading: "Median wait (h)", sort: "median_wait_h", show: (p) => tenths(p.median_wait_h), className: "number" },
];

/**
 * @template Row
 * @param {View} view @param {string} noun @param {Column<Row>[]} columns
 * @param {{rows: Row[], count: number, page: number}} found @param {{sort: string, descending: boolean}} order
 * @param {(row: Row) => string} idOf What opens it: the noun is its name in the address.
 */
function show(view, noun, columns, { rows, count, page }, order, idOf) {
  const key = noun === "alert" ? "event" : noun;
  fillTable(byId("rows"), columns, rows, {
    order,
    open: (row) => go(opening({ [key]: idOf(row) })),
    isOpen: (row) => view[key] === idOf(row),
    sortBy: (field) => go({ sort: field === order.sort && !order.descending ? `-${field}` : field, page: null }),
  });
  const first = page * PAGE_ROWS;
  fill(
    byId("found"),
    count > PAGE_ROWS && `${whole(first + 1)} to ${whole(first + rows.length)} of `,
    counted(count, noun),
  );
  Object.assign(byId("previous"), { disabled: !page, onclick: () => go({ page: page - 1 || null }) });
  Object.assign(byId("next"), { disabled: first + PAGE_ROWS >= count, onclick: () => go({ page: page + 1 }) });
  const where = JSON.stringify([noun, page, order, view.q, view.type]);
  if (byId("rows").dataset.where !== where) byId("rows").parentElement?.scrollTo(0, 0);
  byId("rows").dataset.where = where;
}

/** @template {object} Row @param {Row[]} all @param {Filter} filter @param {{sort: string, descending: boolean}} order */
function paged(all, filter, { sort, descending }) {
  const rows = sort ? sorted(all, (row) => Reflect.get(row, sort), descending) : all;
  const page = pageOf(filter.page, rows.length);
  return { rows: rows.slice(page * PAGE_ROWS, (page + 1) * PAGE_ROWS), count: rows.length, page };
}

/** @param {Folder} folder @param {View} view @param {Matches} matches @param {Filter} filter @param {Found} found */
export function showList(folder, view, matches, filter, found) {
  const [tab, order] = [tabOf(view), orderOf(view.sort ?? "")];
  if (tab === "vessels") {
    const vessels = (view.q ? matches.all : folder.fleet).filter(
      (vessel) =>
        (!view.only || vessel.mismatch) && vessel.timestamp >= filter.since && vessel.timestamp < filter.until,
    );
    show(view, "vessel", vesselColumns(folder), paged(vessels, filter, order), order, (vessel) => vessel.track_id);
    if (view.from || view.to) byId("found").append(" last heard in that period");
  } else if (tab === "ports") {
    show(
      view,
      "port",
      PORT_COLUMNS,
      paged(view.q ? matches.ports : folder.ports, filter, order),
      order,
      (p) => p.port_id,
    );
  } else {
    const columns = eventColumns(folder, found.rows, tab === "alerts");
    show(view, tab === "alerts" ? "alert" : "event", columns, found, filter, (event) => event.event_id);
    if (view.type && found.fishing_h) byId("found").append(`, ${tenths(found.fishing_h)} fishing hours`);
    if (tab === "alerts" && !found.count && view.q)
      byId("found").append(". ", link({ tab: "events", status: null }, "Look among all events"));
  }
}
