// Who was where, from a line. It follows pipeline/whereabouts/positions.py, for playback and for a report.

import { APART, beside, HEARD } from "./shapes.js";

export const LINGER_MS = 10 * 60e3;
export const STOPPED_KN = 0.5;
export const EARTH_RADIUS_M = 6_371_008.8;
const RADIANS = Math.PI / 180;

/** East and north in metres, on the plane that keeps distances and bearings from `middle`. @param {Position} middle @param {Position} position */
function projected(middle, { lat, lon }) {
  const [own, other, across] = [middle.lat * RADIANS, lat * RADIANS, (lon - middle.lon) * RADIANS];
  const east = Math.cos(other) * Math.sin(across);
  const north = Math.cos(own) * Math.sin(other) - Math.sin(own) * Math.cos(other) * Math.cos(across);
  const up = Math.sin(own) * Math.sin(other) + Math.cos(own) * Math.cos(other) * Math.cos(across);
  const flat = Math.hypot(east, north);
  const scale = flat && (EARTH_RADIUS_M * Math.atan2(flat, up)) / flat;
  return [east * scale, north * scale];
}

/** @param {Position} one @param {Position} other */
export const metresBetween = (one, other) => Math.hypot(...projected(one, other));

/** @param {number} share */
const clipped = (share) => Math.min(1, Math.max(0, share));

/** @typedef {{enters: number, leaves: number, nearest: number, distance_m: Maybe<number>}} Passage Shares of a leg. */

/** @param {Area} area @param {Position} start @param {Position} end @returns {Passage | undefined} */
function throughCircle({ corners: [middle], radius_m }, start, end) {
  const [[x, y], [toX, toY]] = [projected(middle, start), projected(middle, end)];
  const [dx, dy] = [toX - x, toY - y];
  const length = Math.max(Math.hypot(dx, dy), 1e-9);
  const foot = -(x * dx + y * dy) / length ** 2;
  /** @param {number} share */
  const away = (share) => Math.hypot(x + share * dx, y + share * dy);
  // On the far side of the Earth, the plane tears a short leg apart.
  if (away(clipped(foot)) > radius_m || length > EARTH_RADIUS_M) return undefined;
  const half = Math.sqrt(Math.max(0, radius_m ** 2 - away(foot) ** 2)) / length;
  const distance_m = Math.round(away(clipped(foot)) * 10) / 10;
  return { enters: clipped(foot - half), leaves: clipped(foot + half), nearest: clipped(foot), distance_m };
}

/** @param {Area} area @param {Position} start @param {Position} end @returns {Passage | undefined} */
function throughPolygon({ corners }, start, end) {
  const [x, y, dx, dy] = [
    beside(start.lon, corners[0].lon),
    start.lat,
    beside(end.lon - start.lon),
    end.lat - start.lat,
  ];
  /** @type {number[]} */
  const shares = [];
  const isInside = [false, false];
  let from = corners[0];
  for (const corner of [...corners.slice(1), corners[0]]) {
    const [ex, ey, ox, oy] = [beside(corner.lon - from.lon), corner.lat - from.lat, from.lon - x, from.lat - y];
    const [share, along] = [(ox * ey - oy * ex) / (dx * ey - dy * ex), (ox * dy - oy * dx) / (dx * ey - dy * ex)];
    if (share >= 0 && share <= 1 && along >= 0 && along <= 1) shares.push(share);
    for (const at of [0, 1])
      if (oy > at * dy !== oy + ey > at * dy && at * dx < ox + ((at * dy - oy) * ex) / ey) isInside[at] = !isInside[at];
    from = { lat: corner.lat, lon: from.lon + ex };
  }
  shares.push(...[0, 1].filter((at) => isInside[at]));
  if (!shares.length) return undefined;
  return { enters: Math.min(...shares), leaves: Math.max(...shares), nearest: Math.max(...shares), distance_m: null };
}

/** A track's last vertex up to a time, or else its first. @param {Line} line @param {number} number @param {number} time */
function vertexAt({ offsets, t }, number, time) {
  let [low, high] = [offsets[number], offsets[number + 1] - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (t[middle] <= time) low = middle;
    else high = middle - 1;
  }
  return low;
}

/** On the leg from vertex `i` to `j`, which are the same where a vessel lingers. @param {Line} line @param {number} i @param {number} j @param {number} time */
function placeOn({ t, lat, lon }, i, j, time) {
  const share = j > i ? (time - t[i]) / (t[j] - t[i]) : 0;
  return { lat: lat[i] + share * (lat[j] - lat[i]), lon: beside(lon[i] + share * beside(lon[j] - lon[i])), share };
}

/** @param {Line} line @param {number} i @param {number} j @param {number} time */
function motionOn(line, i, j, time) {
  const { lat, lon, share } = placeOn(line, i, j, time);
  const [nearer, isBetween] = [share > 0.5 ? j : i, share > 0 && share < 1];
  const sog = (isBetween ? line.mean_knots[j] : null) ?? line.knots[nearer];
  const east = beside(line.lon[j] - line.lon[i]) * Math.cos(lat * RADIANS);
  const madeGood = (Math.atan2(east, line.lat[j] - line.lat[i]) / RADIANS + 360) % 360;
  const cog = isBetween && (sog ?? 0) > STOPPED_KN ? madeGood : line.cog[nearer];
  const [before, after] = [line.heading[i], line.heading[j]];
  const heading =
    before < 0 || after < 0 ? line.heading[nearer] : (before + share * beside(after - before) + 360) % 360;
  const isHeard = j > i && (line.link[j] === HEARD || share === 1);
  const unheard_s = isHeard ? 0 : Math.floor((time - line.t[i]) / 1000);
  return {
    timestamp: time,
    lat,
    lon,
    sog,
    cog: cog < 0 ? null : cog,
    heading: heading < 0 ? null : heading,
    unheard_s,
  };
}

/** A row for each track that was in the area, or anywhere, in a period that includes both its ends. @param {Movement} movement @param {Period} period @param {Area} [area] */
export function whereabouts({ line, activities }, { since, until }, area) {
  const through = area?.corners.length === 1 ? throughCircle : throughPolygon;
  const lats = area?.corners.map(({ lat }) => lat) ?? [];
  const reach = (area?.radius_m ?? 0) / EARTH_RADIUS_M / RADIANS;
  const [south, north] = [Math.min(...lats) - reach, Math.max(...lats) + reach];
  /** @type {Sighting[]} */
  const found = [];
  line.tracks.forEach((track_id, number) => {
    const stop = line.offsets[number + 1];
    let [best, first, last] = [
      /** @type {{i: number, j: number, t: number, m: Maybe<number>} | undefined} */ (undefined),
      Infinity,
      -Infinity,
    ];
    for (let i = vertexAt(line, number, area ? since : until); i < stop && line.t[i] <= until; i++) {
      const j = i + 1 < stop && line.link[i + 1] !== APART ? i + 1 : i;
      const [from, to] = [Math.max(line.t[i], since), Math.min(j > i ? line.t[j] : line.t[i] + LINGER_MS, until)];
      if (from > to) continue;
      if (area && (Math.max(line.lat[i], line.lat[j]) < south || Math.min(line.lat[i], line.lat[j]) > north)) continue;
      const passage = area
        ? through(area, placeOn(line, i, j, from), placeOn(line, i, j, to))
        : { enters: 0, leaves: 1, nearest: 1, distance_m: null };
      if (!passage) continue;
      /** @param {number} share */
      const timeOf = (share) => Math.round(from + share * (to - from));
      [first, last] = [Math.min(first, timeOf(passage.enters)), timeOf(passage.leaves)];
      if (!best || (passage.distance_m ?? 0) <= (best.m ?? 0))
        best = { i, j, t: timeOf(passage.nearest), m: passage.distance_m };
    }
    if (!best) return;
    const { i, j, t, m } = best;
    const during = activities.get(track_id)?.findLast(({ start, end }) => start <= t && t <= (end ?? t) + LINGER_MS);
    found.push({
      track_id,
      ...motionOn(line, i, j, t),
      activity: during?.type ?? "unknown",
      distance_m: m,
      first,
      last,
    });
  });
  return found;
}

/** Where each track has just been, as longitudes and latitudes. @param {Line} line @param {Period} period @param {(track: string) => boolean} isWanted */
export function wakes(line, { since, until }, isWanted) {
  return line.tracks.flatMap((track, number) => {
    if (!isWanted(track)) return [];
    const last = vertexAt(line, number, until);
    const goesOn = last + 1 < line.offsets[number + 1] && line.link[last + 1] !== APART;
    const places = [placeOn(line, last, goesOn ? last + 1 : last, until)];
    for (let i = last, j = goesOn ? last + 1 : last; ; j = i--) {
      places.push(placeOn(line, i, j, Math.max(line.t[i], since)));
      if (line.t[i] <= since || i === line.offsets[number] || line.link[i] === APART) break;
    }
    return [{ track, path: places.map(({ lat, lon }) => [beside(lon, places[0].lon), lat]) }];
  });
}

/** @param {Activity[]} activities @returns {Movement["activities"]} */
export function byTrack(activities) {
  const found = new Map();
  for (const each of activities.toSorted((a, b) => a.start - b.start))
    if (!found.get(each.track_id)?.push(each)) found.set(each.track_id, [each]);
  return found;
}
