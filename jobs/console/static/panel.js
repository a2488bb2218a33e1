// The side panel: decides what the view asks for, and swaps it in without disturbing the reader.

import { byId, element, fill, note, section } from "./dom.js";
import { eventCard, vesselLink } from "./events.js";
import { ageOf } from "./feed.js";
import { periodOf } from "./filters.js";
import { areaOf, nearPage } from "./near.js";
import { activityLabel, eventLabel } from "./palette.js";
import { portPage } from "./port.js";
import { whyNoVessel } from "./search.js";
import { totals } from "./totals.js";
import { vesselPage } from "./vessel.js";
import { backFrom, link, momentOf, NO_FILTERS, onward } from "./view.js";
import { counted, utc, words } from "./words.js";

const MOST_LISTED = 30;

/** @param {Child[]} items */
const list = (items) =>
  element(
    "ul",
    { className: "choices" },
    items.map((item) => element("li", {}, item)),
  );

/** @param {Folder} folder @param {Vessel} vessel */
const vesselItem = (folder, vessel) => [
  vesselLink(vessel),
  note(
    activityLabel(folder, vessel.activity),
    vessel.name && ` · MMSI ${vessel.mmsi}`,
    ` · ${ageOf(folder, vessel.timestamp)}`,
  ),
];

/** @param {Folder} folder @param {string} what @returns {Subject} */
const missing = (folder, what) => ({
  content: [
    element("h2", {}, `No such ${what}`),
    note(folder.feed.days_left ? "Earlier days are still being read." : "It is not in these results, or not yet."),
  ],
});

/** @param {Folder} folder @param {View} view @param {Matches} matches @returns {Promise<Subject>} */
async function searchResults(folder, view, { exact, all, ports }) {
  const everyMatch = link(
    { ...NO_FILTERS, q: view.q, tab: "vessels", sort: null, page: null },
    `all ${counted(all.length, "vessel")}`,
  );
  if (new Set(exact.map(({ mmsi }) => mmsi)).size === 1 || (all.length === 1 && !ports.length)) {
    const page = await vesselPage(folder, view, all[0]);
    return {
      ...page,
      content: [all.length > 1 && note("The exact match. List ", everyMatch, " like it."), page.content],
    };
  }
  const vessels = list(all.slice(0, MOST_LISTED).map((vessel) => vesselItem(folder, vessel)));
  const portLinks = ports.slice(0, MOST_LISTED).map((port) => link(onward({ port: port.port_id }), port.port));
  const content = [
    element("h2", {}, "Search"),
    ports.length > 0 && section("Ports", list(portLinks)),
    section(
      "Vessels",
      all.length ? [vessels, note("List ", everyMatch, ".")] : element("p", {}, whyNoVessel(folder, view.q ?? "")),
    ),
  ];
  return { content };
}

/** @param {Folder} folder @param {string[]} ids Of tracks and alerts. @returns {Promise<Subject>} */
async function choice(folder, ids) {
  const items = ids.slice(0, MOST_LISTED).map(async (id) => {
    const vessel = folder.vessel(id);
    if (vessel) return vesselItem(folder, vessel);
    const event = await folder.source.event(id);
    const about = event && note(`${event.name ?? event.mmsi} · ${utc(event.start)} · ${words(event.severity)}`);
    return event && [link(onward({ event: id }), eventLabel(folder, event)), about];
  });
  const more = ids.length > MOST_LISTED && note("There are more. Zoom in to tell them apart.");
  return { content: [element("h2", {}, "Several lie here"), list(await Promise.all(items)), more] };
}

/** @param {Folder} folder @param {View} view @param {Matches} matches @param {import("./scenes.js").Scenes} scenes @returns {Promise<Subject>} */
export async function subjectOf(folder, view, matches, scenes) {
  if (view.event) {
    const event = await folder.source.event(view.event);
    if (!event) return missing(folder, "event");
    const vessel = folder.vessel(event.track_id);
    return vessel
      ? vesselPage(folder, view, vessel, event)
      : { content: await eventCard(folder, event), frame: [event] };
  }
  if (view.vessel) {
    const vessel =
      folder.vessel(view.vessel) ?? folder.fleet.find(({ mmsi }) => mmsi === view.vessel?.replace(/^0+/, ""));
    return vessel ? vesselPage(folder, view, vessel) : missing(folder, "vessel");
  }
  if (view.port) return portPage(folder, view.port, periodOf(view), await scenes.at(momentOf(view), periodOf(view)));
  if (view.among) return choice(folder, view.among.split("\n"));
  const area = areaOf(view);
  if (area) return nearPage(folder, view, area);
  return view.q ? searchResults(folder, view, matches) : totals(folder);
}

/** Whether someone is typing or choosing, which new data must not interrupt. */
export const isInUse = () => Boolean(byId("panel").querySelector("form:not(.saved) :is(input, select):focus"));

/** @param {View} view @param {Subject} subject */
export function showPanel(view, subject) {
  const panel = byId("panel");
  const focused = panel.contains(document.activeElement) ? document.activeElement?.id : undefined;
  const isOpen = view.event || view.vessel || view.port || view.among || view.at;
  const name = subject.chosen?.[0].line.tracks[0] ?? "";
  const [before, scrolled] = [panel.dataset.shows ?? "", panel.scrollTop];
  const shows = JSON.stringify([name, view.port, view.among, view.at, !isOpen && view.q]);
  const isNew = shows !== before || (view.event && view.event !== panel.dataset.event);
  const close = link({ ...backFrom(view), ...(!isOpen && { q: null }) }, "‹ Back");
  const unfolded = [...panel.querySelectorAll("details[id][open]")].map(({ id }) => id);
  fill(panel, (isOpen || view.q) && Object.assign(close, { id: "close" }), subject.content);
  for (const id of unfolded) document.getElementById(id)?.setAttribute("open", "");
  Object.assign(panel.dataset, { shows, event: view.event ?? "" });
  panel.scrollTop = isNew ? 0 : scrolled;
  if (focused !== undefined) (document.getElementById(focused) ?? panel).focus({ preventScroll: true });
}
