// A vessel's events, labels, hauls, alerts and speed against time.

import { drawing } from "./dom.js";
import { activityColour, alertColour, alertWords, INK } from "./palette.js";
import { HEARD } from "./shapes.js";
import { go, onward } from "./view.js";
import { HOUR_MS, tenths, utc, words } from "./words.js";

const [WIDTH, LEFT, RIGHT, ROW, SPEED_HEIGHT] = [360, 46, 354, 17, 64];
const ROWS = ["Events", "Labels", "Hauls", "Alerts"];
const TOP = ROWS.length * ROW + 10;
const BOTTOM = TOP + SPEED_HEIGHT;
const LONGEST_BAND_MS = 1.5 * HOUR_MS;

/** A label stands for the time since the one before, unless nothing was heard. @param {Labels} labels @param {number} i */
export const bandStart = ({ t }, i) => (t[i] - t[i - 1] <= LONGEST_BAND_MS ? t[i - 1] : t[i] - 5 * 60e3);

/** The top of the scale: what the vessel kept to for all but a moment, so that a spike does not flatten the rest. @param {Line} line @param {number[]} shown */
function topKnots(line, shown) {
  const held = shown.map((i) => ({
    knots: line.mean_knots[i] ?? Math.min(line.knots[i] ?? 0, line.knots[i - 1] ?? Infinity),
    ms: line.link[i] === HEARD ? line.t[i] - line.t[i - 1] : 1,
  }));
  let spare = Math.min(3 * 60e3, held.reduce((sum, { ms }) => sum + ms, 0) / 50);
  const usual = held
    .sort((a, b) => b.knots - a.knots)
    .find(({ ms }) => {
      spare -= ms;
      return spare < 0;
    });
  return 2 * Math.ceil(Math.max(1, ((usual?.knots ?? 0) * 1.15) / 2));
}

/** The line breaks where nothing was heard. @param {Line} line @param {Period} period @param {(t: number) => number} x */
function speedChart(line, { since, until }, x) {
  const shown = [...line.t.keys()].filter(
    (i) => (line.t[i + 1] ?? line.t[i]) >= since && (line.t[i - 1] ?? line.t[i]) <= until,
  );
  const top = topKnots(line, shown);
  /** @param {number} t @param {number} knots */
  const point = (t, knots) => `${x(t).toFixed(1)} ${(BOTTOM - (Math.min(knots, top) / top) * SPEED_HEIGHT).toFixed(1)}`;
  const path = shown.map((i, place) => {
    const [t, knots, mean] = [line.t[i], line.knots[i], line.mean_knots[i]];
    if (knots === null) return "";
    if (!place || line.link[i] !== HEARD || line.knots[i - 1] === null) return `M${point(t, knots)}h0`;
    // Between two vertices only the mean of the reports is known.
    const margin = Math.min(2 * 60e3, (t - line.t[i - 1]) / 2);
    const between = mean === null ? "" : `L${point(line.t[i - 1] + margin, mean)}L${point(t - margin, mean)}`;
    return `${between}L${point(t, knots)}`;
  });
  const spikes = shown.filter((i) => (line.knots[i] ?? 0) > top);
  return [
    [0, 0.5, 1].map((share) => [
      drawing("path", { d: `M${LEFT} ${BOTTOM - share * SPEED_HEIGHT}H${RIGHT}`, class: "rule" }),
      drawing("text", { x: LEFT - 4, y: BOTTOM - share * SPEED_HEIGHT + 3, class: "end" }, `${share * top} kn`),
    ]),
    drawing("path", { id: "speed", d: path.join("") }),
    spikes.map((i) =>
      drawing(
        "path",
        { d: `M${x(line.t[i])} ${TOP - 6}l3 5h-6z`, class: "spike" },
        drawing("title", {}, `${tenths(line.knots[i])} kn`),
      ),
    ),
  ];
}

/** @param {Period} period @param {(t: number) => number} x */
function timeAxis({ since, until }, x) {
  const step = ([0.25, 0.5, 1, 2, 3, 6, 12, 24, 48].find((h) => (until - since) / HOUR_MS / h <= 6) ?? 96) * HOUR_MS;
  const ticks = [];
  for (let t = Math.ceil(since / step) * step; t <= until; t += step) ticks.push(t);
  return ticks.map((t) => [
    drawing("path", { d: `M${x(t)} ${TOP}V${BOTTOM + 3}`, class: "rule" }),
    drawing(
      "text",
      { x: x(t), y: BOTTOM + 14, class: "middle" },
      t % (24 * HOUR_MS) ? utc(t).slice(11) : utc(t).slice(5, 10),
    ),
  ]);
}

/** @param {Folder} folder @param {string} track @param {VesselHistory} history @param {Period} period @param {number} moment @param {Correction[]} corrections */
export function timeline(folder, track, { events, labels, hauls, line }, period, moment, corrections) {
  const [{ overview }, { since, until }] = [folder, period];
  /** @param {number} t */
  const x = (t) => LEFT + Math.min(1, Math.max(0, (t - since) / (until - since))) * (RIGHT - LEFT);
  /** @param {MouseEvent} click */
  const timeOf = (click) => {
    const box = chart.getBoundingClientRect();
    const share = (((click.clientX - box.left) / box.width) * WIDTH - LEFT) / (RIGHT - LEFT);
    return Math.round(since + Math.min(1, Math.max(0, share)) * (until - since));
  };
  /** @param {string} row @param {number} from @param {number} to @param {string} fill @param {string} title @param {(t: number) => Changes} changes */
  function band(row, from, to, fill, title, changes) {
    if (to < since || from > until) return null;
    const shape = { x: x(from), y: ROWS.indexOf(row) * ROW + 2, width: Math.max(2, x(to) - x(from)), height: ROW - 4 };
    const made = drawing(
      "rect",
      { ...shape, fill, class: row.toLowerCase() },
      drawing("title", {}, `${title} ${utc(to)}`),
    );
    made.onclick = (click) => {
      click.stopPropagation();
      go(changes(Math.min(to, Math.max(from, timeOf(click)))), row === "Alerts");
    };
    return made;
  }
  /** @param {number} t */
  const at = (t) => ({ t });
  const chart = drawing(
    "svg",
    { id: "timeline", viewBox: `0 0 ${WIDTH} ${BOTTOM + 18}`, role: "img", "aria-label": "Timeline and speed" },
    ROWS.map((name, row) => drawing("text", { x: LEFT - 4, y: row * ROW + 12, class: "end" }, name)),
    timeAxis(period, x),
    events.map(({ type, is_alert, start, until, severity, event_id, track_id }) => {
      const activity = overview.activities.indexOf(type);
      if (is_alert)
        return band("Alerts", start, until, alertColour(severity), `${alertWords(folder, type).title} until`, () =>
          onward({ event: event_id }),
        );
      return track_id === track && band("Events", start, until, activityColour(activity), `${words(type)} until`, at);
    }),
    labels.t.map((t, i) => {
      const activity = labels.activity[i];
      return band(
        "Labels",
        bandStart(labels, i),
        t,
        activityColour(activity),
        words(overview.activities[activity]),
        () => at(t),
      );
    }),
    corrections.map(({ start, end, label }) => {
      const colour = activityColour(overview.activities.indexOf(label));
      const made = band("Labels", start, end, colour, `Corrected to ${words(label).toLowerCase()} until`, at);
      made?.setAttribute("class", "corrected");
      return made;
    }),
    hauls.map(({ start, end }) => band("Hauls", start, end, INK, "Haul until", at)),
    speedChart(line, period, x),
    drawing("path", { id: "cursor", d: `M${x(moment)} 0V${BOTTOM}` }),
  );
  chart.onclick = (click) => go(at(timeOf(click)), false);
  return chart;
}
