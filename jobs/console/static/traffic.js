// What the map draws over its background: cells, tracks, vessels, alerts, and the chosen vessel.
// Things of one colour are one feature, which is what lets it draw 200,000 vessels. picking.js tells them apart.

import { draw, FONT } from "./chart.js";
import { activityColour, alertColour, INK, PAIR_COLOURS, WAITING } from "./palette.js";
import { beside, collection, feature, pathOf } from "./shapes.js";
import { STOPPED_KN } from "./whereabouts.js";
import { HOUR_MS, headingOf } from "./words.js";

export const FADED_AFTER_MS = HOUR_MS;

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

/** @param {Stretch[]} stretches @param {GeoJSON.GeoJsonProperties} instead */
const paths = (stretches, instead = {}) =>
  grouped(stretches, (stretch) => `${stretch.activity} ${stretch.isSilent}`).map(([, alike]) => {
    const [{ activity, isSilent }] = alike;
    return feature(
      { type: "MultiLineString", coordinates: alike.map(pathOf) },
      { colour: activityColour(activity), isSilent, width: 3, ...instead },
    );
  });

const [DIAMOND, ARROW, BOW] = ["M16 2L30 16L16 30L2 16Z", "M16 2L26 29L16 23L6 29Z", "M16 0L19 7H13Z"];
const HEADING_STEP = 5;

/** @param {string} path @param {string} fillStyle @param {string} strokeStyle */
function icon(path, fillStyle, strokeStyle) {
  const pen = /** @type {OffscreenCanvasRenderingContext2D} */ (new OffscreenCanvas(32, 32).getContext("2d"));
  Object.assign(pen, { fillStyle, strokeStyle, lineWidth: 2, lineJoin: "round" });
  pen.fill(new Path2D(path));
  pen.stroke(new Path2D(path));
  return pen.getImageData(0, 0, 32, 32);
}

export class Traffic {
  /** What is drawn, and so can be clicked. @type {{vessels: Vessel[], alerts: Mark[], tracks: Stretch[], chosen: Stretch[]}} */
  shown = { vessels: [], alerts: [], tracks: [], chosen: [] };
  /** What the vessels are shown at. @type {Scene | undefined} */
  scene;

  /** @param {MapView} map @param {Folder} folder */
  constructor(map, folder) {
    this.map = map;
    this.folder = folder;
    for (const name of ["cells", "tracks", "wakes", "area", "sketch", "chosen", "waiting", "vessels", "alerts", "here"])
      map.addSource(name, { type: "geojson", data: collection([]), buffer: 16 });
    for (const colour of ["high", "low", "info"].map(alertColour))
      map.addImage(colour, icon(DIAMOND, colour, INK), { pixelRatio: 2 });
    map.addImage("bow", icon(BOW, INK, "transparent"), { pixelRatio: 1.4 });
    /** @param {number[]} stops Zooms and sizes in turn. @returns {any} */
    const byZoom = (...stops) => ["interpolate", ["linear"], ["zoom"], ...stops];
    /** @type {any} */
    const colour = ["get", "colour"];
    const round = /** @type {const} */ ({ "line-join": "round", "line-cap": "round" });
    const always = /** @type {const} */ ({
      "icon-allow-overlap": true,
      "icon-ignore-placement": true,
      "symbol-z-order": "source",
    });
    /** @type {any} */
    const [opacity, heading] = [
      ["case", ["get", "isRecent"], 1, 0.35],
      ["get", "heading"],
    ];
    /** @type {import("maplibre-gl").LayerSpecification[]} */
    const layers = [
      { id: "cells", type: "fill", source: "cells", paint: { "fill-color": colour, "fill-opacity": 0.75 } },
      {
        id: "tracks",
        type: "line",
        source: "tracks",
        paint: { "line-color": colour, "line-width": byZoom(4, 1, 12, 1.6), "line-opacity": 0.7 },
      },
      {
        id: "wakes",
        type: "line",
        source: "wakes",
        paint: { "line-color": colour, "line-width": 1.5, "line-opacity": 0.6 },
      },
      { id: "area", type: "line", source: "area", paint: { "line-color": INK, "line-width": 1.5 } },
      { id: "sketch", type: "line", source: "sketch", paint: { "line-color": INK, "line-dasharray": [3, 2] } },
      { id: "corners", type: "circle", source: "sketch", paint: { "circle-color": INK, "circle-radius": 3 } },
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
        paint: { "line-color": colour, "line-width": ["get", "width"] },
      },
      {
        id: "silences",
        type: "line",
        source: "chosen",
        filter: ["get", "isSilent"],
        paint: { "line-color": INK, "line-dasharray": [2, 3] },
      },
      {
        id: "waiting",
        type: "circle",
        source: "waiting",
        paint: {
          "circle-radius": byZoom(2, 2.5, 7, 5, 12, 8),
          "circle-opacity": 0,
          "circle-stroke-color": WAITING,
          "circle-stroke-width": byZoom(3, 1, 9, 2),
        },
      },
      {
        id: "bows",
        type: "symbol",
        source: "vessels",
        minzoom: 11,
        filter: ["all", ["!", ["get", "isMoving"]], [">=", heading, 0]],
        layout: { ...always, "icon-image": "bow", "icon-rotate": heading },
        paint: { "icon-opacity": opacity },
      },
      {
        id: "vessels",
        type: "circle",
        source: "vessels",
        filter: ["!", ["get", "isMoving"]],
        paint: {
          "circle-color": colour,
          "circle-opacity": opacity,
          "circle-radius": byZoom(2, 1.6, 7, 3, 12, 5),
          "circle-stroke-color": "#ffffff",
          "circle-stroke-width": byZoom(5, 0, 9, 1),
        },
      },
      {
        id: "arrows",
        type: "symbol",
        source: "vessels",
        filter: ["get", "isMoving"],
        layout: {
          ...always,
          "icon-image": ["concat", "arrow", colour],
          "icon-rotate": heading,
          "icon-size": byZoom(2, 0.45, 7, 0.8, 12, 1.2),
        },
        paint: { "icon-opacity": opacity },
      },
      {
        id: "alerts",
        type: "symbol",
        source: "alerts",
        layout: { ...always, "icon-image": colour, "icon-size": byZoom(2, 0.6, 8, 1) },
      },
      {
        id: "here",
        type: "circle",
        source: "here",
        paint: { "circle-radius": 10, "circle-opacity": 0, "circle-stroke-color": colour, "circle-stroke-width": 2 },
      },
      {
        id: "names",
        type: "symbol",
        source: "here",
        layout: {
          "text-field": ["get", "name"],
          "text-font": FONT,
          "text-size": 13,
          "text-allow-overlap": true,
          "text-anchor": ["case", ["get", "isFirst"], "bottom", "top"],
          "text-radial-offset": 1,
        },
        paint: {
          "text-color": ["case", ["get", "isFirst"], colour, "#8a5a00"],
          "text-halo-color": "#ffffff",
          "text-halo-width": 2,
        },
      },
    ];
    for (const layer of layers)
      map.addLayer(layer, layer.type === "circle" || layer.type === "symbol" ? undefined : "zones-name");
  }

  /** @param {Vessel[]} vessels @param {Scene} scene */
  vessels(vessels, scene) {
    [this.shown.vessels, this.scene] = [vessels, scene];
    /** @param {Vessel} vessel */
    const looks = (vessel) => {
      const heading = headingOf(vessel);
      return {
        isRecent: scene.t - vessel.timestamp + (vessel.unheard_s ?? 0) * 1000 <= FADED_AFTER_MS,
        isMoving: heading !== null && (vessel.sog ?? 0) > STOPPED_KN,
        heading: heading === null ? -1 : Math.round(heading / HEADING_STEP) * HEADING_STEP,
        colour: activityColour(this.folder.overview.activities.indexOf(vessel.activity)),
      };
    };
    // Recent ones lie on top, and among those the ones that are not moored, which are rarer.
    const groups = grouped(vessels, (vessel) => {
      const { isRecent, isMoving, heading } = looks(vessel);
      return `${isRecent} ${vessel.activity !== "moored"} ${vessel.activity} ${isMoving} ${heading}`;
    });
    const features = groups.map(([, alike]) => dots(alike, looks(alike[0])));
    for (const colour of new Set(features.map(({ properties }) => properties?.colour)))
      if (!this.map.hasImage(`arrow${colour}`))
        this.map.addImage(`arrow${colour}`, icon(ARROW, colour, "#ffffff"), { pixelRatio: 2 });
    draw(this.map, "vessels", features);
  }

  /** @param {Vessel[]} vessels */
  waiting(vessels) {
    draw(this.map, "waiting", [dots(vessels)]);
  }

  /** @param {{track: string, path: number[][]}[]} wakes @param {Map<string, string>} doing Each track's activity. */
  wakes(wakes, doing) {
    const features = grouped(wakes, ({ track }) => doing.get(track) ?? "").map(([activity, alike]) => {
      const colour = activityColour(this.folder.overview.activities.indexOf(activity));
      return feature({ type: "MultiLineString", coordinates: alike.map(({ path }) => path) }, { colour });
    });
    draw(this.map, "wakes", features);
  }

  /** @param {"area" | "sketch"} source @param {Position[]} corners */
  outline(source, corners) {
    const coordinates = [...corners, ...corners.slice(0, 1)].map(({ lat, lon }) => [beside(lon, corners[0].lon), lat]);
    draw(this.map, source, corners.length ? [feature({ type: "LineString", coordinates }), dots(corners)] : []);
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

  /** One vessel is coloured by its activities. Two get a colour each, and the second lies thinly on the first. @param {Stretch[][]} vessels */
  chosen(vessels) {
    this.shown.chosen = vessels.flat().filter((stretch) => stretch.line.link[stretch.to]);
    this.map.setPaintProperty("tracks", "line-opacity", vessels.length ? 0.3 : 0.7);
    const features = vessels.flatMap((own, i) =>
      paths(own, vessels.length > 1 ? { colour: PAIR_COLOURS[i], width: 4.5 - 2.5 * i } : {}),
    );
    draw(this.map, "chosen", features);
  }

  /** Rings the chosen vessels, and names them. @param {{name: string, at: Position | undefined}[]} vessels */
  here(vessels) {
    const features = vessels.flatMap(({ name, at }, i) =>
      at ? dots([at], { name, isFirst: !i, colour: vessels.length > 1 ? PAIR_COLOURS[i] : INK }) : [],
    );
    draw(this.map, "here", features);
  }

  /** @param {GeoJSON.Feature[]} cells */
  cells(cells) {
    draw(this.map, "cells", cells);
  }
}
