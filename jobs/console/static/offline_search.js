// The events of a report that pass the filters. event_search.py does the same for a server.

import { sorted } from "./columns.js";

/** @param {VesselEvent} e */
const textOf = (e) =>
  [e.name, e.mmsi, e.other_name, e.other_mmsi, e.type, e.severity, e.zone, e.gear, e.place, e.reason]
    .join(" ")
    .replaceAll("_", " ")
    .toLowerCase();

/** Only an alert has a status. @param {VesselEvent} event */
const rankOf = (event) => (!event.status ? 4 : event.severity === "high" ? 0 : event.severity === "info" ? 3 : 1);

/** @param {VesselEvent[]} events The newest first. @param {Filter} filter */
export function passing(events, { since, until, type, severity, status, zone, words, tracks, sort, descending }) {
  const found = events.filter(
    (event) =>
      event.start < until &&
      (event.end === null || event.end >= since) &&
      (!type || (type === "alerts" ? event.status : event.type === type)) &&
      (severity ? severity === "any" || event.severity === severity : event.severity !== "info") &&
      (!status || event.status === status) &&
      (!zone || event.zone === zone) &&
      (!tracks.length || tracks.includes(event.track_id) || tracks.includes(event.other_track_id ?? "")) &&
      words.every((word) => textOf(event).includes(word)),
  );
  const field = /** @type {keyof VesselEvent} */ (sort);
  return sorted(found, sort === "severity" ? rankOf : (event) => event[field], descending);
}
