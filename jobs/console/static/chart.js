// The map's background: coasts that get finer as one zooms in, port names, zones, and on request an online map.

import { rowsOf } from "./columns.js";
import { INK } from "./palette.js";
import { beside, collection, feature, square } from "./shapes.js";
import { Step } from "./step.js";

export const SEA = "#c9dfec";
const LAND = "#f7f3e8";
const [REGION_ZOOM, HARBOUR_ZOOM] = [4, 7.5];
const [WORLD_STEPS_PER_DEGREE, SHORE_STEPS_PER_DEGREE] = [500, 8192];
export const FONT = ["sans-serif"];

/** @param {MapView} map @param {string} source @param {GeoJSON.Feature[]} features */
export function draw(map, source, features) {
  /** @type {import("maplibre-gl").GeoJSONSource} */ (map.getSource(source)).setData(collection(features));
}

/** The rings or lines of one layer, with points at least so far apart. @param {Chart["world"]} world @param {string} layer @param {number} degrees */
function worldLines(world, layer, degrees) {
  const [east, north, apart] = [world[`${layer}_lon`], world[`${layer}_lat`], degrees * WORLD_STEPS_PER_DEGREE];
  let [x, y, at] = [0, 0, 0];
  const lines = world[`${layer}_sizes`].map((size) => {
    const points = [];
    for (let i = 0, keptX = Infinity, keptY = 0; i < size; i++, at++) {
      x += east[at];
      y += north[at];
      if (Math.abs(x - keptX) + Math.abs(y - keptY) < apart && i < size - 1) continue;
      points.push([x / WORLD_STEPS_PER_DEGREE, y / WORLD_STEPS_PER_DEGREE]);
      [keptX, keptY] = [x, y];
    }
    return points;
  });
  return lines.filter((points) => points.length > 3);
}

/** @param {Chart["world"]} world @param {number} degrees */
function worldFeatures(world, degrees) {
  /** @param {string} layer */
  const areas = (layer) =>
    worldLines(world, layer, degrees).map((ring) =>
      feature({ type: "Polygon", coordinates: [ring] }, { isLand: layer === "land" }),
    );
  const borders = feature({ type: "MultiLineString", coordinates: worldLines(world, "borders", degrees) });
  return [...areas("land"), ...areas("lakes"), borders];
}

/** Water over the whole square, and its land on that. @param {number} west @param {number} south @param {number[][][]} polygons */
function squareFeatures(west, south, polygons) {
  /** @param {number[]} steps */
  const ringOf = (steps) => {
    const ring = [];
    for (let i = 0, x = 0, y = 0; i < steps.length; i += 2) {
      x += steps[i];
      y += steps[i + 1];
      ring.push([west + x / SHORE_STEPS_PER_DEGREE, south + y / SHORE_STEPS_PER_DEGREE]);
    }
    return ring;
  };
  return [
    feature({ type: "Polygon", coordinates: square(west, south, 1) }, { isLand: false }),
    ...polygons.map((rings) => feature({ type: "Polygon", coordinates: rings.map(ringOf) }, { isLand: true })),
  ];
}

/** @param {Maybe<string>} tiles @returns {[import("maplibre-gl").SourceSpecification, object[]]} */
function onlineMap(tiles) {
  if (tiles) return [{ type: "raster", tiles: [tiles], tileSize: 256 }, [{ type: "raster" }]];
  // OpenStreetMap's own tiles need a Referer, which a page opened from a file does not send.
  const names = { "text-field": ["get", "name"], "text-font": FONT, "text-size": 11 };
  return [
    { type: "vector", url: "https://tiles.openfreemap.org/planet" },
    [
      { type: "background", paint: { "background-color": LAND } },
      { type: "fill", "source-layer": "water", paint: { "fill-color": SEA } },
      { type: "line", "source-layer": "waterway", paint: { "line-color": SEA } },
      { type: "line", "source-layer": "transportation", minzoom: 9, paint: { "line-color": "#ddd3bb" } },
      { type: "fill", "source-layer": "building", paint: { "fill-color": "#e6ddc8" } },
      { type: "symbol", "source-layer": "place", layout: names, paint: { "text-color": "#8a8068" } },
    ],
  ];
}

export class Background {
  #shore = new Step();
  /** @type {Map<string, GeoJSON.Feature[]>} */
  #squares = new Map();
  #hasRegions = false;
  /** @type {Folder["zones"]} */
  #zones = null;

  /** @param {MapView} map @param {Folder} folder */
  constructor(map, folder) {
    this.map = map;
    this.folder = folder;
    const { world, ports } = folder.chart;
    const places = /** @type {(Position & {is_landmark: boolean})[]} */ (rowsOf(ports));
    const attribution = "© OpenStreetMap contributors, Natural Earth, NGA, Global Fishing Watch";
    map.addSource("world", { type: "geojson", data: collection(worldFeatures(world, 0.25)), attribution });
    map.addSource("shore", { type: "geojson", data: collection([]), maxzoom: 15 });
    map.addSource("zones", { type: "geojson", data: collection([]) });
    const points = places.map((port) => feature({ type: "Point", coordinates: [port.lon, port.lat] }, port));
    map.addSource("ports", { type: "geojson", data: collection(points), maxzoom: 12 });

    const isArea = /** @type {import("maplibre-gl").ExpressionSpecification} */ (["has", "isLand"]);
    for (const [source, minzoom] of /** @type {const} */ ([
      ["world", 0],
      ["shore", HARBOUR_ZOOM],
    ])) {
      const paint = {
        "fill-color": /** @type {any} */ (["case", ["get", "isLand"], LAND, SEA]),
        "fill-antialias": false,
      };
      map.addLayer({ id: source, type: "fill", source, minzoom, filter: isArea, paint });
    }
    map.addLayer({
      id: "borders",
      type: "line",
      source: "world",
      maxzoom: HARBOUR_ZOOM,
      filter: ["!", isArea],
      paint: { "line-color": "#d9d0ba" },
    });
    /** @type {import("maplibre-gl").ExpressionSpecification} */
    const colour = [
      "case",
      ["any", ["to-boolean", ["get", "closed"]], ["has", "closed_from"], ["has", "closed_to"]],
      "#b0306a",
      "#566672",
    ];
    /** Gates, cables and pipelines. @type {import("maplibre-gl").ExpressionSpecification} */
    const isLine = ["in", "LineString", ["geometry-type"]];
    map.addLayer({
      id: "zones",
      type: "fill",
      source: "zones",
      filter: ["!", isLine],
      paint: { "fill-color": colour, "fill-opacity": 0.07 },
    });
    map.addLayer({
      id: "zones-line",
      type: "line",
      source: "zones",
      filter: isLine,
      paint: { "line-color": "#6a3d9a", "line-width": 2 },
    });
    map.addLayer({
      id: "zones-edge",
      type: "line",
      source: "zones",
      filter: ["!", isLine],
      paint: { "line-color": colour, "line-dasharray": [4, 2] },
    });
    /** @type {import("maplibre-gl").SymbolLayerSpecification["layout"]} */
    const layout = { "text-field": ["get", "name"], "text-font": FONT, "text-size": 12 };
    const halo = { "text-halo-color": "#ffffff", "text-halo-width": 1.2 };
    map.addLayer({
      id: "zones-name",
      type: "symbol",
      source: "zones",
      minzoom: 6,
      layout: { ...layout, "symbol-placement": "line", "text-offset": [0, 0.8] },
      paint: { ...halo, "text-color": colour },
    });
    map.addLayer({
      id: "ports",
      type: "symbol",
      source: "ports",
      minzoom: 5,
      filter: ["any", ["get", "is_landmark"], [">=", ["zoom"], 9]],
      layout: { ...layout, "text-padding": 10, "text-anchor": "bottom", "text-offset": [0, -0.5] },
      paint: { ...halo, "text-color": INK },
    });
  }

  /** Brings in new zones, and as much of the coast as the map now shows. */
  follow() {
    if (this.#zones !== this.folder.zones) draw(this.map, "zones", this.folder.zones?.features ?? []);
    this.#zones = this.folder.zones;
    const [zoom, bounds] = [this.map.getZoom(), this.map.getBounds()];
    if (zoom >= REGION_ZOOM && !this.#hasRegions) draw(this.map, "world", worldFeatures(this.folder.chart.world, 0.02));
    this.#hasRegions ||= zoom >= REGION_ZOOM;
    /** @type {number[][]} */
    const corners = [];
    for (let x = Math.floor(bounds.getWest()); zoom >= HARBOUR_ZOOM && x < bounds.getEast(); x++)
      for (let y = Math.floor(bounds.getSouth()); y < bounds.getNorth(); y++)
        corners.push([Math.floor(beside(x + 0.5)), y]);
    const load = () => Promise.all(corners.map(([west, south]) => this.#square(west, south)));
    return this.#shore.run(corners, load, (squares) => draw(this.map, "shore", squares.flat()));
  }

  /** @param {number} west @param {number} south */
  async #square(west, south) {
    const key = `${west},${south}`;
    if (!this.#squares.has(key)) {
      const polygons = await this.folder.source.land(west, south);
      this.#squares.set(key, polygons ? squareFeatures(west, south, polygons) : []);
    }
    return this.#squares.get(key) ?? [];
  }

  /** @param {boolean} isWanted */
  showOnline(isWanted) {
    const [source, layers] = onlineMap(this.folder.chart.tiles);
    if (isWanted === Boolean(this.map.getSource("online"))) return;
    if (isWanted) this.map.addSource("online", source);
    layers.forEach((layer, i) => {
      const spec = /** @type {import("maplibre-gl").LayerSpecification} */ ({
        id: `online-${i}`,
        source: "online",
        ...layer,
      });
      if (isWanted) this.map.addLayer(spec, "zones");
      else this.map.removeLayer(spec.id);
    });
    if (!isWanted) this.map.removeSource("online");
  }
}
