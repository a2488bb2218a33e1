// Picks what Leaflet has to draw: of a million points, only those in view and a pixel or more apart.

const MOST_LAT = 85;

/** Web Mercator in degrees, so that x is the longitude. */
function mercator(lat) {
  const bounded = Math.max(-MOST_LAT, Math.min(MOST_LAT, lat));
  return (Math.asinh(Math.tan((bounded * Math.PI) / 180)) * 180) / Math.PI;
}

/** Lines over shared columns, each with its box. `spans` are [start, stop] pairs. */
function shapesOf(lat, lon, spans) {
  const y = lat.map(mercator);
  const boxes = spans.map(([start, stop]) => {
    const box = { start, stop, west: Infinity, east: -Infinity, south: Infinity, north: -Infinity };
    for (let i = start; i < stop; i++) {
      box.west = Math.min(box.west, lon[i]);
      box.east = Math.max(box.east, lon[i]);
      box.south = Math.min(box.south, y[i]);
      box.north = Math.max(box.north, y[i]);
    }
    return box;
  });
  return { lat, lon, y, boxes };
}

function coastLayer(coast, name) {
  let stop = 0;
  const spans = coast[`${name}_sizes`].map((size) => [stop, (stop += size)]);
  return shapesOf(summed(coast[`${name}_lat`], 1 / 500), summed(coast[`${name}_lon`], 1 / 500), spans);
}

function viewOf(map) {
  const bounds = map.getBounds().pad(0.15);
  const [south, north] = [bounds.getSouth(), bounds.getNorth()].map(mercator);
  return { west: bounds.getWest(), east: bounds.getEast(), south, north, pixel: 360 / 256 / 2 ** map.getZoom() };
}

/** The map repeats east and west. Calls `visit` with the shift in longitude of each copy of `box` that is in view. */
function eachCopy(view, box, visit) {
  if (!(box.north >= view.south && box.south <= view.north)) return;
  for (let shift = Math.ceil((view.west - box.east) / 360) * 360; box.west + shift <= view.east; shift += 360) {
    visit(shift);
  }
}

function eachCopyOfPoint(view, lat, lon, visit) {
  const y = mercator(lat);
  eachCopy(view, { west: lon, east: lon, south: y, north: y }, visit);
}

function coastInView({ lat, lon, y, boxes }, view) {
  const lines = [];
  for (const box of boxes) {
    if (box.east - box.west + box.north - box.south < 2 * view.pixel) continue;
    eachCopy(view, box, (shift) => {
      const side = (i) =>
        (lon[i] + shift < view.west) |
        ((lon[i] + shift > view.east) << 1) |
        ((y[i] < view.south) << 2) |
        ((y[i] > view.north) << 3);
      const line = [[lat[box.start], lon[box.start] + shift]];
      for (let i = box.start + 1, last = box.start; i < box.stop; i++) {
        const near = Math.abs(lon[i] - lon[last]) + Math.abs(y[i] - y[last]) < 1.5 * view.pixel;
        if (i + 1 < box.stop && (near || side(last) & side(i) & side(i + 1))) continue;
        line.push([lat[i], lon[i] + shift]);
        last = i;
      }
      lines.push(line);
    });
  }
  return lines;
}

/** Says whether a place is the first of its kind in its square of `pixels`. Markers on top of others are waste. */
function firstInCell(view, pixels) {
  const [taken, size] = [new Set(), view.pixel * pixels];
  return (x, y, kind) => {
    const cell = (Math.round((x - view.west) / size) * 4096 + Math.round((y - view.south) / size)) * 64 + kind;
    return !taken.has(cell) && taken.add(cell);
  };
}

/**
 * For each activity, the lines of the chosen vessels between two times, and dots where a whole stretch of one activity
 * is too small to show as a line.
 */
function tracksInView(data, { lat, lon, y, boxes }, view, chosen, from, to) {
  const { t, joined, activity } = data.line;
  const [lines, dots] = [data.activities.map(() => []), data.activities.map(() => [])];
  const isFirst = firstInCell(view, 3);
  const apart = (i, j) => (Math.abs(lon[i] - lon[j]) + Math.abs(y[i] - y[j])) / view.pixel;
  const inPeriod = (i) => t[i] >= from && t[i - joined[i]] <= to;
  data.vessels.forEach((vessel, index) => {
    if (!chosen(vessel)) return;
    const { start, stop } = boxes[index];
    eachCopy(view, boxes[index], (shift) => {
      for (let i = start; i < stop; i++) {
        const leadsOn = () => i + 1 < stop && joined[i + 1] && inPeriod(i + 1);
        if (!inPeriod(i) || (!joined[i] && leadsOn())) continue;
        const [first, kind] = [i - joined[i], activity[i]];
        const line = [[lat[first], lon[first] + shift]];
        let reach = 0;
        for (let last = first; ; i++) {
          const ends = !leadsOn() || activity[i + 1] !== kind;
          if (ends || apart(i, last) > 1.5) {
            line.push([lat[i], lon[i] + shift]);
            reach = Math.max(reach, apart(i, first));
            last = i;
          }
          if (ends) break;
        }
        const x = lon[i] + shift;
        const inView = x > view.west && x < view.east && y[i] > view.south && y[i] < view.north;
        if (reach > 1) lines[kind].push(line);
        if (reach < 4 && inView && isFirst(x, y[i], kind)) dots[kind].push([lat[i], x]);
      }
    });
  });
  return { lines, dots };
}

/** The vessel whose track passes nearest to a place, within some pixels, and when it was there. */
function trackAt(data, { lon, y, boxes }, view, place, shown) {
  const [x0, y0, within] = [place.wrap().lng, mercator(place.lat), 9 * view.pixel];
  let found = { distance: within };
  data.vessels.forEach((vessel, index) => {
    const { start, stop, west, east, south, north } = boxes[index];
    if (x0 < west - within || x0 > east + within || y0 < south - within || y0 > north + within) return;
    for (let i = start; i < stop; i++) {
      const before = i - data.line.joined[i];
      const ends = [L.point(lon[before], y[before]), L.point(lon[i], y[i])];
      const distance = L.LineUtil.pointToSegmentDistance(L.point(x0, y0), ...ends);
      if (distance < found.distance && shown(vessel, i)) {
        found = { distance, vessel, t: (data.line.t[before] + data.line.t[i]) / 2 };
      }
    }
  });
  return found;
}

/** Bounds round places, the short way: across 180 degrees if that is narrower. `trim` is the share to ignore. */
function boundsOf(places, trim = 0) {
  const lons = Float64Array.from(places, ([, lon]) => lon).sort();
  const gapBefore = (i) => (i ? lons[i] - lons[i - 1] : lons[0] + 360 - lons.at(-1));
  const west = lons[least(lons.keys(), (i) => -gapBefore(i))];
  const ends = (values) => [values[Math.floor(values.length * trim)], values.at(-1 - Math.floor(values.length * trim))];
  const [left, right] = ends(lons.map((lon) => (lon < west ? lon + 360 : lon)).sort());
  const [south, north] = ends(Float64Array.from(places, ([lat]) => lat).sort());
  return L.latLngBounds([south, left], [north, right]);
}
