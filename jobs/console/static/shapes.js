// Geometry for the map: stretches of track, squares and frames. Anything may lie across 180 degrees.

/** How a vertex is linked to the one before, as in lines.py. */
export const APART = 0;
export const HEARD = 2;

/** The same meridian, within half a turn of `near`. @param {number} lon */
export const beside = (lon, near = 0) => lon - 360 * Math.round((lon - near) / 360);

/** @param {GeoJSON.Geometry} geometry @param {GeoJSON.GeoJsonProperties} properties @returns {GeoJSON.Feature} */
export const feature = (geometry, properties = {}) => ({ type: "Feature", geometry, properties });

/** @param {GeoJSON.Feature[]} features @returns {GeoJSON.FeatureCollection} */
export const collection = (features) => ({ type: "FeatureCollection", features });

/** @param {number} west @param {number} south @param {number} side */
export const square = (west, south, side) => [
  [0, 1, 1, 0, 0].map((x, i) => [west + x * side, south + (i & 2 ? side : 0)]),
];

/** One track's vertices in a period, and the one on either side. @param {Line} line @param {Period} period @returns {Line} */
export function within(line, { since, until }) {
  const [first, last] = [line.t.findIndex((t) => t >= since), line.t.findLastIndex((t) => t <= until)];
  const from = first < 0 ? line.t.length : first - Number(first > 0 && line.link[first] !== APART);
  const to = Math.max(from, last + 1 + Number(line.link[last + 1] > APART && line.t[last] < until));
  const columns = Object.entries(line).map(([name, column]) => [name, column.slice(from, to)]);
  return { ...Object.fromEntries(columns), tracks: line.tracks, offsets: [0, to - from] };
}

/** Where one track was. In a silence, where it was last heard. @param {Line} line @param {number} t @returns {Position | undefined} */
export function positionAt({ t: times, lat, lon, link }, t) {
  const i = Math.max(
    0,
    times.findLastIndex((each) => each <= t),
  );
  if (!times.length) return undefined;
  if (!link[i + 1] || t < times[i]) return { lat: lat[i], lon: lon[i] };
  const share = (t - times[i]) / (times[i + 1] - times[i]);
  return { lat: lat[i] + share * (lat[i + 1] - lat[i]), lon: beside(lon[i] + share * beside(lon[i + 1] - lon[i])) };
}

/**
 * @param {Line} line @param {(track: string) => ((vertex: number) => boolean) | undefined} keeps Which segments, by their last vertex.
 * @param {boolean} withGaps Whether to bridge what lies apart too.
 */
export function stretchesOf(line, keeps, withGaps = false) {
  /** @type {Stretch[]} */
  const found = [];
  line.tracks.forEach((track, number) => {
    const isKept = keeps(track);
    for (let i = line.offsets[number] + 1; isKept && i < line.offsets[number + 1]; i++) {
      if (!(withGaps || line.link[i]) || !isKept(i)) continue;
      const [last, activity, isSilent] = [found.at(-1), line.activity[i], withGaps && line.link[i] !== HEARD];
      if (last?.to === i - 1 && last.activity === activity && last.isSilent === isSilent) last.to = i;
      else found.push({ line, track, from: i - 1, to: i, activity, isSilent });
    }
  });
  return found;
}

/** @param {Stretch} stretch */
export function pathOf({ line, from, to }) {
  const path = [[line.lon[from], line.lat[from]]];
  for (let i = from + 1; i <= to; i++) path.push([beside(line.lon[i], path[path.length - 1][0]), line.lat[i]]);
  return path;
}

/** Without the outermost few, since one false position would make a harbour's map one of the world. @param {Position[]} positions */
export function bulkOf(positions) {
  const [spare, middle] = [
    Math.floor(positions.length / 50),
    positions.map(({ lon }) => lon).sort((a, b) => a - b)[positions.length >> 1],
  ];
  const byLatitude = positions.toSorted((a, b) => a.lat - b.lat).slice(spare, positions.length - spare);
  return byLatitude
    .sort((a, b) => beside(a.lon, middle) - beside(b.lon, middle))
    .slice(spare, byLatitude.length - spare);
}

/** The narrowest box around them: it leaves out the widest gap in longitude. @param {Position[]} positions @returns {[number, number, number, number]} */
export function boxAround(positions) {
  const degrees = [...new Set(positions.map(({ lon }) => Math.floor(lon)))].sort((a, b) => a - b);
  const gaps = degrees.map((degree, i) => (degrees[i + 1] ?? degrees[0] + 360) - degree);
  const widest = gaps.indexOf(Math.max(...gaps));
  const middle = degrees[widest] + gaps[widest] / 2 + 180.5;
  let [west, south, east, north] = [Infinity, Infinity, -Infinity, -Infinity];
  for (const { lat, lon } of positions) {
    west = Math.min(west, beside(lon, middle));
    east = Math.max(east, beside(lon, middle));
    south = Math.min(south, lat);
    north = Math.max(north, lat);
  }
  const turn = beside(west) - west;
  return [west + turn, Math.min(84, Math.max(south, -84)), east + turn, Math.max(-84, Math.min(north, 84))];
}
