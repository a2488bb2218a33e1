// A vessel's page: who it is, what it did around a moment, and its calls, voyages and hauls.

import { element, facts, note, section } from "./dom.js";
import { endOf, eventCard, startOf } from "./events.js";
import { ageOf } from "./feed.js";
import { labelAt, labelSection } from "./label.js";
import { activityLabel } from "./palette.js";
import { correctionList } from "./review.js";
import { within } from "./shapes.js";
import { smallTable } from "./table.js";
import { timeline } from "./timeline.js";
import { go, link, momentOf, NO_FILTERS, onward } from "./view.js";
import { coordinates, HOUR_MS, miles, motion, tenths, titleOf, utc, words } from "./words.js";

const SPANS_H = [6, 24, 72, 168];

/** @param {Folder} folder @param {Profile} p */
function identity(folder, p) {
  /** @param {Maybe<string>} value @param {number} confidence */
  const sure = (value, confidence) => value && `${words(value)} (${Math.round(confidence * 100)} %)`;
  const namesakes = folder.fleet.filter((other) => other.mmsi === p.mmsi && other.track_id !== p.track_id);
  const isShip = (p.kind ?? "ship") === "ship";
  return [
    facts([
      ["Last heard", `${utc(p.timestamp)}, ${ageOf(folder, p.timestamp)}`],
      ["Then", [activityLabel(folder, p.activity), motion(p) && `, ${motion(p)}`, `, ${coordinates(p)}`]],
      ["Kind", !isShip && words(p.kind)],
      ["Declares", words(p.declared_type) || (p.ship_type && `AIS type ${p.ship_type}`) || "No type"],
      ["Behaves as", isShip && (sure(p.vessel_type, p.vessel_type_confidence) ?? "Too little evidence")],
      ["Gear", sure(p.gear, p.gear_confidence)],
      ["Size", p.length_m && `${p.length_m}${p.beam_m ? ` × ${p.beam_m}` : ""} m`],
      ["Draught", p.draught_m && `${p.draught_m} m`],
      ["Destination", p.destination],
      ["Same MMSI", namesakes.map(({ track_id }) => [link(onward({ vessel: track_id }), `track ${track_id}`), " "])],
    ]),
    p.mismatch && element("p", { className: "warning" }, "Its behaviour contradicts the type that it declares."),
  ];
}

/** Stays with the vessel, at another time. @param {string} vessel @param {number} t */
const atTime = (vessel, t) => ({ vessel, event: null, map: null, t });

/** A table that the page knows nothing about. @param {string} track @param {OtherRows[1]} rows @param {string[]} times Its columns that hold times. */
function otherTable(track, rows, times) {
  const hidden = ["day", "mmsi", "track_id", "name", "flag", "lat", "lon", ...times];
  const names = [...times, ...Object.keys(rows[0]).filter((name) => !hidden.includes(name))];
  /** @param {string} name @param {any} value */
  const shown = (name, value) => {
    if (value !== null && times.includes(name)) return link(atTime(track, value), utc(value));
    return typeof value === "number" && !Number.isInteger(value) ? tenths(value) : String(value ?? "");
  };
  return smallTable(
    names.map((name) => ({ heading: words(name), show: (row) => shown(name, row[name]), className: "text" })),
    rows,
  );
}

/** @param {Folder} folder @param {string} track @param {VesselHistory} history */
function records({ overview }, track, { calls, voyages, hauls, others }) {
  /** @param {Maybe<string>} port @param {Maybe<string>} name */
  const portLink = (port, name) => (port && name ? link(onward({ port }), name) : "at sea");
  /** @param {Span} span @param {Child} text */
  const timeLink = ({ start, end }, text) => link(atTime(track, Math.round((start + (end ?? start)) / 2)), text);
  /** @type {Column<Call>[]} */
  const callColumns = [
    { heading: "Port", show: (call) => portLink(call.port_id, call.port), className: "text" },
    { heading: "Arrived", show: (call) => timeLink(call, startOf(call)), className: "text" },
    { heading: "Left", show: endOf, className: "text" },
    { heading: "Waited (h)", show: (call) => tenths(call.waited_h), className: "number" },
  ];
  /** @type {Column<Voyage>[]} */
  const voyageColumns = [
    { heading: "Left", show: (v) => timeLink(v, utc(v.start)), className: "text" },
    {
      heading: "Between",
      show: (v) => [portLink(v.from_port_id, v.from_port), " → ", portLink(v.to_port_id, v.to_port)],
      className: "text",
    },
    { heading: "Miles", show: (v) => miles(v.distance_m), className: "number" },
    { heading: "Fishing (h)", show: (v) => tenths(v.fishing_h), className: "number" },
  ];
  /** @type {Column<Haul>[]} */
  const haulColumns = [
    { heading: "Start", show: (haul) => timeLink(haul, utc(haul.start)) },
    { heading: "End", show: (haul) => utc(haul.end) },
    { heading: "Hours", show: (haul) => tenths((haul.end - haul.start) / HOUR_MS), className: "number" },
  ];
  return [
    section("Port calls", smallTable(callColumns, calls)),
    section("Voyages", smallTable(voyageColumns, voyages)),
    hauls.length > 0 && section("Hauls", smallTable(haulColumns, hauls)),
    others.map(
      ([name, rows]) => rows.length > 0 && section(words(name), otherTable(track, rows, overview.times[name])),
    ),
  ];
}

/** @param {Vessel} vessel @param {Period} period @param {number} hours @param {number} first The folder's first time. */
function periodSteps({ track_id: vessel, timestamp }, { since, until }, hours, first) {
  /** @param {string} id @param {string} text @param {number} t @param {boolean} disabled */
  const step = (id, text, t, disabled) =>
    element("button", { id, disabled, onclick: () => go(atTime(vessel, t)) }, text);
  const spans = SPANS_H.map((h) =>
    element("option", { value: h, selected: h === hours }, h < 48 ? `${h} hours` : `${h / 24} days`),
  );
  const onchange = () => go({ hours: span.value, map: null });
  const span = element("select", { id: "hours", ariaLabel: "Length of the timeline", onchange }, spans);
  return element(
    "div",
    { className: "steps" },
    step("before", "‹ Earlier", since - 1000, since <= first),
    span,
    step("after", "Later ›", Math.min(timestamp, until + (hours * HOUR_MS) / 2), until >= timestamp),
  );
}

/** Periods are counted back from its last report, so that moving within one does not shift it. @param {Vessel} vessel @param {number} moment @param {number} hours */
function periodAround({ timestamp }, moment, hours) {
  const length = hours * HOUR_MS;
  const until = timestamp - Math.max(0, Math.floor((timestamp - moment) / length)) * length;
  return { since: until - length, until };
}

/** The whole event, and some time on either side. @param {Mark} event @param {number} least Its length at least. */
function periodOfEvent({ start, until }, least) {
  const margin = Math.max(HOUR_MS / 2, (until - start) / 10, (least - (until - start)) / 2);
  return { since: Math.round(start - margin), until: Math.round(until + margin) };
}

/** @type {Map<string, Promise<VesselHistory>>} */
const recent = new Map();

/** Kept for a while, since each step from label to label needs it again. @param {Folder} folder @param {string} track @param {Period} period */
function historyOf({ source, feed }, track, { since, until }) {
  const key = JSON.stringify([track, since, until, feed.version]);
  if (recent.size > 20) recent.clear();
  const history = recent.get(key) ?? source.vessel(track, { since: since - 2 * HOUR_MS, until: until + 2 * HOUR_MS });
  recent.set(key, history);
  history.catch(() => recent.delete(key));
  return history;
}

/** @param {Folder} folder @param {View} view @param {Vessel} vessel @param {VesselEvent} [event] @returns {Promise<Subject>} */
export async function vesselPage(folder, view, vessel, event) {
  const [track, hours] = [vessel.track_id, SPANS_H.find((h) => h === Number(view.hours)) ?? 24];
  const given = momentOf(view);
  const ofEvent = event && (event.is_alert ? event.start : Math.round((event.start + event.until) / 2));
  const asked = given ?? ofEvent ?? vessel.timestamp;
  const around = event && periodOfEvent(event, hours * HOUR_MS);
  const period =
    around && around.since <= asked && asked <= around.until
      ? { ...around, until: Math.min(around.until, Math.max(vessel.timestamp, event.until)) }
      : periodAround(vessel, asked, hours);
  const tracks = [track, ...(event?.other_track_id ? [event.other_track_id] : [])];
  const [card, corrections, ...histories] = await Promise.all([
    event && eventCard(folder, event),
    folder.source.reviews?.corrections(vessel.mmsi) ?? [],
    ...tracks.map((each) => historyOf(folder, each, period)),
  ]);
  const [history] = histories;
  const isLoose = given === null && Boolean(event && !event.is_alert);
  const label = labelAt(folder, track, history, asked, isLoose);
  const moment = isLoose && label !== undefined ? history.labels.t[label] : asked;
  const since = Math.max(period.since, Math.min(history.line.t[0] ?? period.since, period.until - HOUR_MS));

  const numbers = [
    `MMSI ${vessel.mmsi}`,
    vessel.imo && `IMO ${vessel.imo}`,
    vessel.call_sign,
    vessel.flag,
    vessel.vessel_id,
  ];
  const itsEvents = { ...NO_FILTERS, tab: "events", page: null, q: vessel.mmsi, vessel: track };
  const content = [
    card,
    element("h2", { id: "vessel" }, titleOf(vessel)),
    note(numbers.filter(Boolean).join(" · "), " · ", link(itsEvents, "List its events")),
    history.profile
      ? identity(folder, history.profile)
      : note(`The report has no room for it. Use --mmsi ${vessel.mmsi}.`),
    section(
      `Timeline, at ${utc(moment)} UTC`,
      timeline(folder, track, history, { since, until: period.until }, moment, corrections),
      periodSteps(vessel, period, hours, folder.overview.period.first[0] ?? -Infinity),
    ),
    label === undefined
      ? corrections.length > 0 && correctionList(folder, corrections)
      : section("The model's label and image", await labelSection(folder, vessel, history.labels, label, corrections)),
    records(folder, track, history),
  ];

  const lines = histories.map(({ line }) => within(line, period));
  const stressed = event ? lines.map((line) => within(line, { since: event.start, until: event.until })) : lines;
  const frame = stressed.flatMap((line) => line.lat.map((lat, i) => ({ lat, lon: line.lon[i] })));
  const chosen = lines.map((line, i) => ({
    line,
    name: titleOf(folder.vessel(tracks[i]) ?? { name: event?.other_name ?? null, mmsi: event?.other_mmsi ?? null }),
    otherwise: i ? undefined : (event ?? vessel),
  }));
  const ofItsOwn = event && { moment, range: periodOfEvent(event, 0) };
  return { content, chosen, frame: [...frame, ...(event || !frame.length ? [event ?? vessel] : [])], ...ofItsOwn };
}
