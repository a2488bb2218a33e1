// The side panel's overview. Totals cover the whole folder, so following one clears the filters.

import { rowsOf } from "./columns.js";
import { element, note, section } from "./dom.js";
import { rejectedCount } from "./feed.js";
import { activityColour, activityLabel, eventLabel } from "./palette.js";
import { correctionExport } from "./review.js";
import { link, NO_FILTERS } from "./view.js";
import { counted, tenths, whole, words } from "./words.js";

/** @typedef {{zone: Maybe<string>, type: Maybe<string>, gear: string, hours: number}} Fished */

/** @param {Changes} filters @param {Child} text */
const listLink = (filters, text) => link({ ...NO_FILTERS, sort: null, page: null, ...filters }, text);

/** @param {{label: Child, count: number, colour?: string}[]} items */
function bars(items) {
  const largest = Math.max(...items.map(({ count }) => count));
  const cells = items.map(({ label, count, colour = "#566672" }) => [
    element("span", {}, label),
    element("div", { className: "bar", style: `width: ${(100 * count) / largest}%; background: ${colour}` }),
    element("span", { className: "number" }, whole(count)),
  ]);
  return items.length ? element("div", { className: "bars" }, cells) : note("None.");
}

/** @param {Fished[]} rows */
function fishingTable(rows) {
  /** @type {Map<string, Fished[]>} */
  const places = new Map();
  for (const row of rows)
    places.set(`${row.type} ${row.zone}`, [...(places.get(`${row.type} ${row.zone}`) ?? []), row]);
  /** @param {"th" | "td"} tag @param {Child} name @param {number} hours */
  const line = (tag, name, hours) =>
    element("tr", {}, element(tag, { className: "text" }, name), element(tag, { className: "number" }, tenths(hours)));
  const groups = [...places.values()].map((gears) => {
    const [{ zone, type }, hours] = [gears[0], gears.reduce((sum, gear) => sum + gear.hours, 0)];
    const filters = { tab: "events", zone, type, severity: "any" };
    const name = zone === null ? "All waters" : listLink(filters, [zone, type === "zone_fishing" && ", while closed"]);
    return element(
      "tbody",
      {},
      line("th", name, hours),
      gears.map((each) => line("td", words(each.gear), each.hours)),
    );
  });
  return rows.length ? element("table", { id: "fishing" }, groups) : note("None.");
}

/** @param {Feed} feed */
function rejects(feed) {
  if (!feed.rejected) return null;
  const reasons = Object.entries(feed.rejected).sort((a, b) => b[1] - a[1]);
  return section(
    "Rejected input",
    element(
      "p",
      { id: "rejected" },
      `${whole(rejectedCount(feed))} rejected, of ${counted(feed.reports_read ?? 0, "report")}.`,
    ),
    reasons.length > 0 && bars(reasons.map(([reason, count]) => ({ label: words(reason), count }))),
  );
}

/** @param {Folder} folder @returns {Subject} */
export function totals(folder) {
  const { overview } = folder;
  const alerts = /** @type {{type: string, count: number, explained: number}[]} */ (rowsOf(overview.events));
  const explained = alerts.reduce((sum, each) => sum + each.explained, 0);
  const alertBars = alerts
    .filter(({ count }) => count)
    .map(({ type, count }) => ({
      label: listLink(
        { type, tab: "alerts", status: "any" },
        eventLabel(folder, { type, is_alert: true, severity: null }),
      ),
      count,
    }));
  const hourBars = /** @type {{type: string, hours: number}[]} */ (rowsOf(overview.hours)).map(({ type, hours }) => ({
    label: listLink({ type, kind: "activity", tab: "events" }, activityLabel(folder, type)),
    count: hours,
    colour: activityColour(overview.activities.indexOf(type)),
  }));
  const innocent = listLink({ tab: "alerts", severity: "info", status: "any" }, `${whole(explained)} more`);
  const content = [
    element("h2", {}, "Overview"),
    note("These totals cover all the data. Click the water to see who was there."),
    section("Alerts", bars(alertBars), explained > 0 && note(innocent, " with an innocent explanation.")),
    section("Hours by activity", bars(hourBars)),
    section(
      "Fishing hours",
      fishingTable(rowsOf(overview.fishing)),
      overview.fishing.hours.length > 0 &&
        note("Only time with gear in the water counts here, and not that between hauls."),
    ),
    rejects(folder.feed),
    section(
      "About",
      note(
        "Activities, types and gear are inferred from motion, and can be wrong.",
        overview.model && ` Model: ${overview.model}.`,
      ),
      folder.source.reviews && correctionExport(folder),
    ),
  ];
  return { content };
}
