// The list under the map: alerts, events, vessels or ports, a page at a time.

import { sorted } from "./columns.js";
import { byId, fill } from "./dom.js";
import { eventColumns } from "./events.js";
import { ageOf } from "./feed.js";
import { choosesEvents, isAllTime, orderOf, tabOf } from "./filters.js";
import { activityLabel } from "./palette.js";
import { fillTable, PAGE_ROWS, pageOf } from "./table.js";
import { go, link, NO_FILTERS, opening } from "./view.js";
import { coordinates, counted, degrees, headingOf, lasting, nameOrder, tenths, utc, whole, words } from "./words.js";

/** @param {Folder} folder @param {Scene} scene @param {Period} period @returns {Column<Vessel>[]} */
function vesselColumns(folder, { moment }, period) {
  /** @param {Vessel} v */
  const heard = (v) => {
    if (moment !== null) return (v.unheard_s ?? 0) < 180 ? "Then" : `${lasting((v.unheard_s ?? 0) * 1000)} before`;
    return isAllTime(period) ? ageOf(folder, v.timestamp) : utc(v.timestamp - (v.unheard_s ?? 0) * 1000);
  };
  return [
    { heading: "Name", sort: "name", show: (v) => v.name, className: "text" },
    { heading: "MMSI", sort: "mmsi", show: (v) => v.mmsi },
    { heading: "Flag", sort: "flag", show: (v) => v.flag, className: "extra" },
    { heading: "Declares", sort: "declared_type", show: (v) => words(v.declared_type), className: "extra" },
    { heading: "Behaves as", sort: "vessel_type", show: (v) => [words(v.vessel_type), v.mismatch && " (contradicts)"] },
    {
      heading: moment === null ? "Last activity" : "Activity",
      sort: "activity",
      show: (v) => activityLabel(folder, v.activity),
    },
    { heading: "Position", show: coordinates, className: moment === null ? "minor" : "extra" },
    { heading: "Knots", sort: "sog", show: (v) => tenths(v.sog), className: "number" },
    { heading: "Heading", show: (v) => degrees(headingOf(v)), className: "number" },
    { heading: "Heard", sort: "timestamp", show: heard },
  ];
}

/** @type {Column<Port & {waiting: number, berthed: number}>[]} */
const PORT_COLUMNS = [
  { heading: "Port", sort: "port", show: (p) => p.port, className: "text wide" },
  { heading: "Country", sort: "country", show: (p) => p.country },
  { heading: "Calls", sort: "calls", show: (p) => whole(p.calls), className: "number" },
  { heading: "Waiting", sort: "waiting", show: (p) => whole(p.waiting), className: "number" },
  { heading: "At a berth", sort: "berthed", show: (p) => whole(p.berthed), className: "number" },
  { heading: "Median wait (h)", sort: "median_wait_h", show: (p) => tenths(p.median_wait_h), className: "number" },
];

/** @type {Record<string, (row: any) => unknown>} */
const SORT_KEYS = { name: nameOrder, mmsi: (vessel) => Number(vessel.mmsi) };

/**
 * @template Row
 * @param {View} view @param {string} noun @param {Column<Row>[]} columns
 * @param {{rows: Row[], count: number, page: number}} found @param {{sort: string, descending: boolean}} order
 * @param {(row: Row) => string} idOf What opens it: the noun is its name in the address. @param {Maybe<number>} [t] And when.
 */
function show(view, noun, columns, { rows, count, page }, order, idOf, t) {
  const key = noun === "alert" ? "event" : noun;
  fillTable(byId("rows"), columns, rows, {
    order,
    open: (row) => go(opening({ [key]: idOf(row), t })),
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
  const rows = sort ? sorted(all, SORT_KEYS[sort] ?? ((row) => Reflect.get(row, sort)), descending) : all;
  const page = pageOf(filter.page, rows.length);
  return { rows: rows.slice(page * PAGE_ROWS, (page + 1) * PAGE_ROWS), count: rows.length, page };
}

/** A vessel may have several tracks. Its row is the one heard last, and its page leads to the others. @param {Vessel[]} ships */
function onePerVessel(ships) {
  /** @type {Map<string, Vessel>} */
  const newest = new Map();
  for (const ship of ships)
    if (ship.timestamp > (newest.get(ship.mmsi)?.timestamp ?? -Infinity)) newest.set(ship.mmsi, ship);
  return [...newest.values()];
}

/** @param {Folder} folder @param {View} view @param {Matches} matches @param {Filter} filter @param {Scene} scene */
function showVessels(folder, view, matches, filter, scene) {
  const order = orderOf(view.sort ?? "");
  const rank = new Map(matches.all.map((vessel, i) => [vessel.track_id, i]));
  const isSearch = matches.exact.length + filter.words.length > 0;
  const ships = scene.ships.filter((ship) => (!view.only || ship.mismatch) && (!isSearch || rank.has(ship.track_id)));
  const rows = onePerVessel(isSearch ? sorted(ships, (ship) => rank.get(ship.track_id)) : ships);
  const columns = vesselColumns(folder, scene, filter);
  show(view, "vessel", columns, paged(rows, filter, order), order, (vessel) => vessel.track_id, scene.moment);
  if (scene.moment !== null) byId("found").append(` at ${utc(scene.moment)} UTC`);
  else if (!isAllTime(filter)) byId("found").append(" heard in that period");
}

/** @param {View} view @param {Matches} matches @param {Filter} filter @param {Scene} scene @param {Port[]} ports */
function showPorts(view, matches, filter, scene, ports) {
  const [order, meant] = [orderOf(view.sort ?? ""), new Set(matches.ports.map((port) => port.port_id))];
  const rows = ports
    .filter((port) => !view.q || meant.has(port.port_id))
    .map((port) => {
      const there = scene.inPort.get(port.port_id);
      return { ...port, waiting: there?.waiting.length ?? 0, berthed: there?.berth.length ?? 0 };
    });
  show(view, "port", PORT_COLUMNS, paged(rows, filter, order), order, (port) => port.port_id, scene.moment);
  byId("found").append(
    isAllTime(filter) ? "" : " with calls in that period",
    `. Who is there is counted at ${utc(scene.t)} UTC`,
  );
}

/** @param {Folder} folder @param {View} view @param {Filter} filter @param {Found} found */
function showEvents(folder, view, filter, found) {
  const isQueue = tabOf(view) === "alerts";
  show(
    view,
    isQueue ? "alert" : "event",
    eventColumns(folder, found.rows, isQueue),
    found,
    filter,
    (event) => event.event_id,
  );
  const hours = found.fishing_h ? `${tenths(found.fishing_h)} fishing hours` : `${tenths(found.hours)} hours`;
  if (view.type && found.count) byId("found").append(`, ${hours}`, isAllTime(filter) ? "" : " in that period");
  if (view.case) byId("found").append(" of one case");
}

/** @param {Folder} folder @param {View} view @param {Matches} matches @param {Filter} filter @param {Listed} listed */
export function showList(folder, view, matches, filter, { found, scene, ports }) {
  const tab = tabOf(view);
  if (scene && ports) showPorts(view, matches, filter, scene, ports);
  else if (scene) showVessels(folder, view, matches, filter, scene);
  else showEvents(folder, view, filter, found);
  const isEmpty = !byId("rows").querySelector("tbody tr");
  const isFiltered =
    choosesEvents(view) || view.status || view.only || !isAllTime(filter) || (scene && scene.moment !== null);
  const unfiltered = { ...NO_FILTERS, q: view.q, t: null, ...(tab === "alerts" && { tab: "events" }) };
  const isSearch = matches.exact.length + filter.words.length > 0;
  fill(
    byId("hint"),
    isEmpty &&
      isSearch &&
      isFiltered && ["The filters may hide what you are looking for. ", link(unfiltered, "Search without them")],
    isEmpty &&
      isSearch &&
      !isFiltered &&
      tab === "alerts" && ["No new alert matches. ", link(unfiltered, "Look among all events")],
  );
}
