// An event in words: as a row of the list, and as a card in the side panel.

import { element, facts, note } from "./dom.js";
import { alertWords, eventLabel, PAIR_COLOURS, swatch } from "./palette.js";
import { verdictForm } from "./review.js";
import { link, NO_FILTERS, onward } from "./view.js";
import { coordinates, miles, tenths, titleOf, utc, whole, words } from "./words.js";

const STATUSES = ["under way", "at anchor", "not under command", "restricted", "constrained by draught", "moored"];
STATUSES.push("aground", "fishing", "sailing");

/** @param {Named} vessel @param {number} [t] Without one, the moment stays. */
export const vesselLink = (vessel, t) => link(onward({ vessel: vessel.track_id, ...(t && { t }) }), titleOf(vessel));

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
/** @param {{end: Maybe<number>, cut_short: Maybe<boolean>, is_closed?: boolean}} span */
export const endOf = (span) =>
  span.end === null
    ? "Still open"
    : [
        utc(span.end),
        span.is_closed === false &&
          tag(
            "ended",
            "The tracks show that it is over. The job closes it when late reports can no longer change that.",
          ),
        span.cut_short && tag("cut short", "A silence or the end of the data closed it. It may have gone on."),
      ];

/** @param {Folder} folder @param {VesselEvent[]} rows @param {boolean} isQueue @returns {Column<VesselEvent>[]} */
export function eventColumns(folder, rows, isQueue) {
  /** @type {Record<string, Column<VesselEvent>>} */
  const all = {
    severity: { heading: "Severity", show: (e) => words(e.severity), className: isQueue ? "" : "minor" },
    type: {
      heading: "Type",
      show: (e) => [eventLabel(folder, e), (e.case_size ?? 1) > 1 && tag(`× ${e.case_size}`, "Repeats of one case")],
    },
    name: {
      heading: "Vessel",
      show: (e) => [titleOf(e), e.other_track_id && [" and ", otherLink(e, " (twin)")]],
      className: "text who",
    },
    start: { heading: "Start (UTC)", show: startOf, className: "start" },
    end: { heading: "End", show: endOf, className: "minor" },
    hours: { heading: "Hours", show: (e) => tenths(e.hours), className: isQueue ? "number minor" : "number" },
    fishing_h: {
      heading: "Fishing hours",
      show: (e) => tenths(e.fishing_h),
      className: isQueue ? "number minor" : "number extra",
    },
    distance_m: { heading: "Miles", show: (e) => miles(e.distance_m), className: "number minor" },
    place: { heading: "Place", show: (e) => e.place, className: "text extra" },
    details: {
      heading: isQueue ? "Reason" : "Details",
      show: (e) => (isQueue && e.reason) || [...particulars(e), e.reason].filter(Boolean).join(" · "),
      className: isQueue ? "text wide" : "text",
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
export async function eventCard(folder, event) {
  const said = event.is_alert && (await folder.source.reviews?.verdicts(event.event_id));
  const [own, other] = PAIR_COLOURS.map((colour) => event.other_track_id && swatch(colour, "line"));
  const itsCase = { ...NO_FILTERS, tab: "events", page: null, case: event.case_id, severity: "any" };
  return element(
    "section",
    { id: "event", className: `card ${event.severity ?? ""}` },
    element("h2", {}, eventLabel(folder, event), event.severity && tag(words(event.severity), "Severity")),
    event.is_alert && note(alertWords(folder, event.type).meaning),
    event.reason && element("p", {}, event.reason),
    facts([
      [
        "Vessel",
        [own, vesselLink(event, event.start), event.other_mmsi === event.mmsi && ` (track ${event.track_id})`],
      ],
      ["With", [other, otherLink(event, ` (track ${event.other_track_id})`)]],
      ["Place", [event.place, event.place && element("br", {}), coordinates(event)]],
      ["Start", startOf(event)],
      ["End", endOf(event)],
      ["Hours", tenths(event.hours)],
      ["Fishing hours", tenths(event.fishing_h)],
      ["Details", particulars(event).join(" · ")],
      ["Case", (event.case_size ?? 1) > 1 && link(itsCase, `${whole(event.case_size ?? 1)} times in all`)],
      ["Status", words(event.status)],
    ]),
    event.is_alert && (said ? verdictForm(folder, event, said) : note("wakeline serve can acknowledge or dismiss it.")),
  );
}
