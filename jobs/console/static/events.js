// An event in words: as a row of the list, and as a card in the side panel.

import { element, facts, note } from "./dom.js";
import { typeLabel } from "./palette.js";
import { verdictForm } from "./review.js";
import { link, opening } from "./view.js";
import { coordinates, miles, tenths, titleOf, utc, whole, words } from "./words.js";

const STATUSES = ["under way", "at anchor", "not under command", "restricted", "constrained by draught", "moored"];
STATUSES.push("aground", "fishing", "sailing");

/** @param {Named} vessel @param {Maybe<number>} t */
export const vesselLink = (vessel, t = null) => link(opening({ vessel: vessel.track_id, t }), titleOf(vessel));

/** Two ships that share an MMSI have one name too, so there a `mark` tells them apart. @param {VesselEvent} event @param {string} mark */
function otherLink({ other_track_id: track_id, other_mmsi, other_name, mmsi, start }, mark) {
  if (!track_id) return null;
  const other = { track_id, mmsi: other_mmsi ?? mmsi, name: other_name };
  return [vesselLink(other, start), other.mmsi === mmsi && mark];
}

/** @param {VesselEvent} event */
function particulars(event) {
  return [
    event.zone,
    words(event.gear),
    event.separation_m !== null && `${whole(event.separation_m)} m apart`,
    event.previous_activity && `Was ${event.previous_activity}`,
    event.nav_status !== null && `Status says ${STATUSES[event.nav_status] ?? event.nav_status}`,
  ].filter(Boolean);
}

/** @param {string} text @param {string} title What it means. */
const tag = (text, title) => [" ", element("small", { title }, text)];
/** @param {{start: number, began_before: Maybe<boolean>}} span */
export const startOf = (span) => [
  utc(span.start),
  span.began_before && tag("or earlier", "It was going on when first heard."),
];
/** @param {{end: Maybe<number>, cut_short: Maybe<boolean>}} span */
export const endOf = (span) =>
  span.end === null
    ? "Still open"
    : [
        utc(span.end),
        span.cut_short && tag("cut short", "A silence or the end of the data closed it. It may have gone on."),
      ];

/** @param {Folder} folder @param {VesselEvent[]} rows @param {boolean} isQueue @returns {Column<VesselEvent>[]} */
export function eventColumns(folder, rows, isQueue) {
  /** @type {Record<string, Column<VesselEvent>>} */
  const all = {
    severity: { heading: "Severity", show: (e) => words(e.severity) },
    type: { heading: "Type", show: (e) => typeLabel(folder, e.type, e.severity) },
    name: {
      heading: "Vessel",
      show: (e) => [titleOf(e), e.other_track_id && [" and ", otherLink(e, " (twin)")]],
      className: "text",
    },
    start: { heading: "Start (UTC)", show: startOf },
    end: { heading: "End", show: endOf },
    hours: { heading: "Hours", show: (e) => tenths(e.hours), className: "number" },
    fishing_h: { heading: "Fishing hours", show: (e) => tenths(e.fishing_h), className: "number" },
    distance_m: { heading: "Miles", show: (e) => miles(e.distance_m), className: "number" },
    place: { heading: "Place", show: (e) => e.place, className: "text" },
    details: {
      heading: isQueue ? "Reason" : "Details",
      show: (e) => (isQueue && e.reason) || [...particulars(e), e.reason].filter(Boolean).join(" · "),
      className: "text wide",
    },
    status: { heading: "Status", show: (e) => [words(e.status), e.note && `: ${e.note}`], className: "text" },
  };
  const order = isQueue
    ? ["severity", "type", "name", "start", "place", "details", "end", "hours", "fishing_h", "status"]
    : ["type", "name", "start", "end", "hours", "fishing_h", "distance_m", "place", "severity", "details"];
  /** @param {string} name */
  const isBlank = (name) =>
    (name === "severity" || name === "fishing_h" || name === "status") &&
    rows.every((e) => (e[name] ?? "new") === "new");
  return order.filter((name) => !isBlank(name)).map((name) => ({ ...all[name], sort: name === "details" ? "" : name }));
}

/** @param {Folder} folder @param {VesselEvent} event */
export function eventCard(folder, event) {
  return element(
    "section",
    { id: "event", className: `card ${event.severity ?? ""}` },
    element(
      "h2",
      {},
      typeLabel(folder, event.type, event.severity),
      event.severity && tag(words(event.severity), "Severity"),
    ),
    event.reason && element("p", {}, event.reason),
    facts([
      ["Vessel", [vesselLink(event, event.start), event.other_mmsi === event.mmsi && ` (track ${event.track_id})`]],
      ["With", otherLink(event, ` (track ${event.other_track_id})`)],
      ["Place", [event.place, event.place && element("br", {}), coordinates(event)]],
      ["Start", startOf(event)],
      ["End", endOf(event)],
      ["Hours", tenths(event.hours)],
      ["Fishing hours", tenths(event.fishing_h)],
      ["Details", particulars(event).join(" · ")],
      ["Status", event.status && [words(event.status), event.reviewed && `, ${utc(event.reviewed)} UTC`]],
    ]),
    event.status &&
      (folder.source.reviews ? verdictForm(folder, event) : note("wakeline serve can acknowledge or dismiss it.")),
  );
}
