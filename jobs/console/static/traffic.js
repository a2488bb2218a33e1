// What the map draws over its background: effort, tracks, vessels, alerts, and the chosen vessel.
// Things of one colour are one feature, which is what lets it draw 200,000 vessels. picking.js tells them apart.

import { draw } from "./chart.js";
import { activityColour, alertColour, INK } from "./palette.js";
import { cellsOf, collection, feature, pathOf } from "./shapes.js";
import { HOUR_MS } from "./words.js";

export const FADED_AFTER_MS = HOUR_MS;
/** Hours in a cell, and its colour from there on. @type {[number, string][]} */
export const EFFORT_SHADES = [
  [0, "#fdd9a0"],
  [1, "#fba55c"],
  [5, "#e8602c"],
  [25, "#a52a14"],
  [125, "#4d1208"],
];

/** @template Item @param {Item[]} items @param {(item: Item) => string} keyOf @returns {[string, Item[]][]} */
function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return [...groups].sort(([a], [b]) => (a < b ? -1 : 1));
}

/** @param {Position[]} positions @param {GeoJSON.GeoJsonProperties} properties */
const dots = (positions, properties = {}) =>
  feature({ type: "MultiPoint", coordinates: positions.map(({ lon, lat }) => [lon, lat]) }, properties);

/** @param {Stretch[]} stretches */
const paths = (stretches) =>
  grouped(stretches, (stretch) => `${stretch.activity} ${stretch.isSilent}`).map(([, alike]) => {
    const [{ activity, isSilent }] = alike;
    return feature(
      { type: "MultiLineString", coordinates: alike.map(pathOf) },
      { colour: activityColour(activity), isSilent },
    );
  });

/** @param {string} colour */
function diamond(colour) {
  const pen = /** @type {OffscreenCanvasRenderingContext2D} */ (new OffscreenCanvas(32, 32).getContext("2d"));
  const outline = new Path2D("M16 2L30 16L16 30L2 16Z");
  Object.assign(pen, { fillStyle: colour, strokeStyle: INK, lineWidth: 2.5 });
  pen.fill(outline);
  pen.stroke(outline);
  return pen.getImageData(0, 0, 32, 32);
}

export class Traffic {
  /** What is drawn, and so can be clicked. @type {{vessels: Vessel[], alerts: Mark[], tracks: Stretch[], chosen: Stretch[]}} */
  shown = { vessels: [], alerts: [], tracks: [], chosen: [] };

  /** @param {MapView} map @param {Folder} folder */
  constructor(map, folder) {
    this.map = map;
    this.folder = folder;
    for (const name of ["effort", "tracks", "chosen", "vessels", "alerts", "here"])
      map.addSource(name, { type: "geojson", data: collection([]), buffer: 16 });
    for (const colour of ["high", "low", "info"].map(alertColour))
      map.addImage(colour, diamond(colour), { pixelRatio: 2 });
    /** @param {number[]} stops Zooms and sizes in turn. @returns {any} */
    const byZoom = (...stops) => ["interpolate", ["linear"], ["zoom"], ...stops];
    /** @type {any} */
    const [colour, shade] = [
      ["get", "colour"],
      ["step", ["get", "hours"], ...EFFORT_SHADES.flat().slice(1)],
    ];
    const round = /** @type {const} */ ({ "line-join": "round", "line-cap": "round" });
    /** @type {import("maplibre-gl").LayerSpecification[]} */
    const layers = [
      { id: "effort", type: "fill", source: "effort", paint: { "fill-color": shade, "fill-opacity": 0.75 } },
      {
        id: "tracks",
        type: "line",
        source: "tracks",
        paint: { "line-color": colour, "line-width": byZoom(4, 1, 12, 1.6), "line-opacity": 0.7 },
      },
      {
        id: "casing",
        type: "line",
        source: "chosen",
        filter: ["!", ["get", "isSilent"]],
        layout: round,
        paint: { "line-color": "#ffffff", "line-width": 6 },
      },
      {
        id: "chosen",
        type: "line",
        source: "chosen",
        filter: ["!", ["get", "isSilent"]],
        layout: round,
        paint: { "line-color": colour, "line-width": 3 },
      },
      {
        id: "silences",
        type: "line",
        source: "chosen",
        filter: ["get", "isSilent"],
        paint: { "line-color": INK, "line-dasharray": [2, 3] },
      },
      {
        id: "vessels",
        type: "circle",
        source: "vessels",
        paint: {
          "circle-color": colour,
          "circle-opacity": ["case", ["get", "isRecent"], 1, 0.35],
          "circle-radius": byZoom(2, 1.6, 7, 3, 12, 5),
          "circle-stroke-color": "#ffffff",
          "circle-stroke-width": byZoom(5, 0, 9, 1),
        },
      },
      {
        id: "alerts",
        type: "symbol",
        source: "alerts",
        layout: {
          "icon-image": colour,
          "icon-size": byZoom(2, 0.6, 8, 1),
          "icon-allow-overlap": true,
          "icon-ignore-placement": true,
          "symbol-z-order": "source",
        },
      },
      {
        id: "here",
        type: "circle",
        source: "here",
        paint: { "circle-radius": 10, "circle-opacity": 0, "circle-stroke-color": INK, "circle-stroke-width": 2 },
      },
    ];
    for (const layer of layers)
      map.addLayer(layer, layer.type === "circle" || layer.type === "symbol" ? undefined : "zones-name");
  }

  /** @param {Vessel[]} vessels */
  vessels(vessels) {
    const { overview, newest } = this.folder;
    this.shown.vessels = vessels;
    /** @param {Vessel} vessel */
    const isRecent = (vessel) => newest - vessel.timestamp <= FADED_AFTER_MS;
    // Recent ones lie on top, and among those the rarer activities.
    const groups = grouped(vessels, (vessel) => `${isRecent(vessel)} ${vessel.activity}`);
    groups.sort(([, a], [, b]) => Number(isRecent(a[0])) - Number(isRecent(b[0])) || b.length - a.length);
    const features = groups.map(([, alike]) =>
      dots(alike, {
        colour: activityColour(overview.activities.indexOf(alike[0].activity)),
        isRecent: isRecent(alike[0]),
      }),
    );
    draw(this.map, "vessels", features);
  }

  /** @param {Mark[]} alerts */
  alerts(alerts) {
    this.shown.alerts = alerts;
    const groups = grouped(alerts, (alert) => alertColour(alert.severity)).reverse();
    draw(
      this.map,
      "alerts",
      groups.map(([colour, alike]) => dots(alike, { colour })),
    );
  }

  /** @param {Stretch[]} stretches */
  tracks(stretches) {
    this.shown.tracks = stretches;
    draw(this.map, "tracks", paths(stretches));
  }

  /** @param {Stretch[]} stretches @param {Position[]} points */
  chosen(stretches, points) {
    this.shown.chosen = stretches.filter((stretch) => stretch.line.link[stretch.to]);
    this.map.setPaintProperty("tracks", "line-opacity", stretches.length ? 0.3 : 0.7);
    draw(this.map, "chosen", paths(stretches));
    draw(this.map, "here", [dots(points)]);
  }

  /** @param {(Position & {hours: number})[]} effort @param {number} side */
  effort(effort, side) {
    draw(this.map, "effort", cellsOf(effort, side));
  }
}
