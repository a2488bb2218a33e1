// What lies under the pointer. Markers and dots come before lines, and where several lie together, all are given.

import { ageOf } from "./feed.js";
import { alertWords } from "./palette.js";
import { beside } from "./shapes.js";
import { motion, titleOf, utc, words } from "./words.js";

const [DOT_PX, LINE_PX, TOGETHER_PX] = [8, 5, 3];

/**
 * @param {import("./traffic.js").Traffic} traffic @param {Position} at @param {number} zoom
 * @returns {Target[]}
 */
export function targetsAt({ folder, shown, scene }, at, zoom) {
  const perDegree = (512 * 2 ** zoom) / 360;
  const perDegreeNorth = perDegree / Math.cos((at.lat * Math.PI) / 180);
  /** @param {number} lon */
  const x = (lon) => beside(lon - at.lon) * perDegree;
  /** @param {number} lat */
  const y = (lat) => (lat - at.lat) * perDegreeNorth;
  /** @param {Position} position */
  const away = ({ lat, lon }) => Math.hypot(x(lon), y(lat));
  /** @template {Position} Item @param {Item[]} items */
  function nearest(items) {
    const near = items.filter((item) => Math.abs(y(item.lat)) <= DOT_PX && away(item) <= DOT_PX);
    return near.sort((a, b) => away(a) - away(b));
  }
  /** @param {string} track */
  const nameOf = (track) => titleOf(folder.vessel(track) ?? { name: null, mmsi: track.split("-")[0] });

  /** @param {Vessel} vessel */
  const about = (vessel) => [
    words(vessel.activity),
    scene?.waiting.includes(vessel) && "waiting for a berth",
    motion(vessel),
    vessel.began ? `from ${utc(vessel.began)}` : scene?.moment === null && ageOf(folder, vessel.timestamp),
  ];

  const [alerts, vessels] = [nearest(shown.alerts), nearest(shown.vessels)];
  const reach = Math.min(...[alerts[0], vessels[0]].filter(Boolean).map(away)) + TOGETHER_PX;
  const marked = alerts.filter((alert) => away(alert) <= reach);
  /** An alert's page has its vessels too. @param {Vessel} vessel */
  const isMarked = ({ track_id }) =>
    marked.some((alert) => alert.track_id === track_id || alert.other_track_id === track_id);
  const points = [
    ...marked.map(({ type, track_id, start, event_id }) => ({
      title: `${nameOf(track_id)}: ${alertWords(folder, type).title}, ${utc(start)}`,
      changes: { event: event_id, t: null },
    })),
    ...vessels
      .filter((vessel) => away(vessel) <= reach && !isMarked(vessel))
      .map((vessel) => ({
        title: `${titleOf(vessel)}: ${about(vessel).filter(Boolean).join(", ")}`,
        changes: { vessel: vessel.track_id, t: vessel.began ?? scene?.moment },
      })),
  ];
  if (points.length) return points;

  for (const stretches of [shown.chosen, shown.tracks]) {
    let [least, found] = [LINE_PX, /** @type {Target[]} */ ([])];
    for (const { line, track, from, to, activity } of stretches) {
      for (let i = from + 1; i <= to; i++) {
        const [ay, by] = [y(line.lat[i - 1]), y(line.lat[i])];
        if (Math.min(ay, by) > least || Math.max(ay, by) < -least) continue;
        const [ax, dx, dy] = [x(line.lon[i - 1]), beside(line.lon[i] - line.lon[i - 1]) * perDegree, by - ay];
        const share = Math.min(1, Math.max(0, -(ax * dx + ay * dy) / (dx * dx + dy * dy || 1)));
        const distance = Math.hypot(ax + share * dx, ay + share * dy);
        if (distance >= least) continue;
        const [t, type] = [
          Math.round(line.t[i - 1] + share * (line.t[i] - line.t[i - 1])),
          folder.overview.activities[activity],
        ];
        least = distance;
        found = [{ title: `${nameOf(track)}: ${words(type)}, ${utc(t)}`, changes: { vessel: track, t } }];
      }
    }
    if (found.length) return found;
  }
  return [];
}
