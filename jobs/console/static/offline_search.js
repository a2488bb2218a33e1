// The events of a report that pass the filters. event_search.py does the same for a server.

import { sorted } from "./columns.js";
import { HOUR_MS, nameOrder } from "./words.js";

/** @param {VesselEvent} e */
const textOf = (e) =>
  [e.name, e.mmsi.padStart(9, "0"), e.other_name, e.other_mmsi?.padStart(9, "0")]
    .concat(e.type, e.severity, e.zone, e.gear, e.place, e.reason)
    .join(" ")
    .replaceAll("_", " ")
    .toLowerCase();

/** @param {VesselEvent} event */
const rankOf = (event) => (!event.is_alert ? 4 : event.severity === "high" ? 0 : event.severity === "info" ? 3 : 1);

/** @param {number} start @param {number} end @param {Period} period */
export const hoursWithin = (start, end, { since, until }) =>
  Math.max(0, Math.min(end, until) - Math.max(start, since)) / HOUR_MS;

/** @param {VesselEvent[]} events The newest first. @param {Filter} filter @param {{event_id: string, start: number, end: number}[]} fished The hauls within each event. */
export function passing(events, filter, fished) {
  const { since, until, kind, type, severity, status, zone, case_id, words, tracks, sort, descending } = filter;
  const fishing = new Map();
  for (const { event_id, start, end } of fished)
    fishing.set(event_id, (fishing.get(event_id) ?? 0) + hoursWithin(start, end, filter));
  const found = events
    .filter(
      (event) =>
        since < until &&
        event.start < until &&
        (event.end === null || event.end >= since) &&
        (!kind || event.is_alert === (kind === "alert")) &&
        (!type || event.type === type) &&
        (severity ? severity === "any" || event.severity === severity : event.severity !== "info") &&
        (!status || event.status === status) &&
        (!zone || event.zone === zone) &&
        (!case_id || event.case_id === case_id) &&
        (!tracks.length || tracks.includes(event.track_id) || tracks.includes(event.other_track_id ?? "")) &&
        words.every((word) => textOf(event).includes(word)),
    )
    .map((event) => (fishing.has(event.event_id) ? { ...event, fishing_h: fishing.get(event.event_id) } : event));
  const field = /** @type {keyof VesselEvent} */ (sort);
  return sorted(
    found,
    sort === "severity" ? rankOf : sort === "name" ? nameOrder : (event) => event[field],
    descending,
  );
}

/** A row for each case: the newest of its most severe events. @param {VesselEvent[]} events */
export function byCase(events) {
  /** @type {Map<string, {first: VesselEvent, size: number}>} */
  const cases = new Map();
  for (const event of events) {
    const { first, size } = cases.get(event.case_id ?? event.event_id) ?? { first: event, size: 0 };
    const outranks = (rankOf(first) - rankOf(event) || event.start - first.start) > 0;
    cases.set(event.case_id ?? event.event_id, { first: outranks ? event : first, size: size + 1 });
  }
  return events.flatMap((event) => {
    const own = cases.get(event.case_id ?? event.event_id);
    return own?.first === event ? { ...event, case_size: own.size } : [];
  });
}
