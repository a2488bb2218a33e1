// The map: its camera, and which of the traffic the view lets it draw.

import { Background, SEA } from "./chart.js";
import { byId } from "./dom.js";
import { choosesEvents, periodOf } from "./filters.js";
import { layersOf, SMALL_FLEET, showLegend } from "./legend.js";
import { followPointer } from "./pointer.js";
import { boxAround, stretchesOf } from "./shapes.js";
import { Step } from "./step.js";
import { Traffic } from "./traffic.js";
import { amend } from "./view.js";

const MOST_NAMED_TRACKS = 20_000;
const WORLD = [-180, -90, 180, 90];

/** The events of each track that has any. @param {Mark[]} marks */
function spansByTrack(marks) {
  /** @type {Map<string, Mark[]>} */
  const spans = new Map();
  for (const mark of marks)
    for (const track of [mark.track_id, mark.other_track_id])
      if (track && !spans.get(track)?.push(mark)) spans.set(track, [mark]);
  return spans;
}

export class SeaMap {
  #steps = { points: new Step(), alerts: new Step(), tracks: new Step(), effort: new Step() };
  #hasPlace = false;
  #allTracks = true;

  /** Null where the browser has no WebGL. @param {() => void} moved @returns {Promise<Maybe<MapView>>} */
  static async open(moved) {
    try {
      const map = new maplibregl.Map({
        container: "canvas",
        style: {
          version: 8,
          sources: {},
          layers: [{ id: "sea", type: "background", paint: { "background-color": SEA } }],
          transition: { duration: 0 },
        },
        attributionControl: { compact: true },
        dragRotate: false,
        fadeDuration: 0,
        maxPitch: 0,
        maxZoom: 17,
      });
      map.touchZoomRotate.disableRotation();
      map.keyboard.disableRotation();
      map.addControl(new maplibregl.NavigationControl({ showCompass: false }), "top-left");
      map.addControl(new maplibregl.ScaleControl({ unit: "nautical" }));
      map.on("moveend", moved);
      map.on("render", () => byId("map").setAttribute("aria-busy", String(!map.loaded())));
      map.on("idle", () => byId("map").setAttribute("aria-busy", "false"));
      await map.once("style.load");
      return map;
    } catch {
      byId("map-note").textContent =
        "The map needs WebGL, which this browser has switched off. The rest works without.";
      return null;
    }
  }

  /** @param {MapView} map @param {Folder} folder */
  constructor(map, folder) {
    this.map = map;
    this.folder = folder;
    this.background = new Background(map, folder);
    this.traffic = new Traffic(map, folder);
    followPointer(this.traffic);
    map.on("error", (failure) => {
      if (Reflect.get(failure, "sourceId") === "online")
        byId("map-note").textContent = "The online map cannot be reached.";
      else console.error(failure.error);
    });
  }

  #camera() {
    const { lat, lng } = this.map.getCenter().wrap();
    return `${this.map.getZoom().toFixed(2)}/${lat.toFixed(5)}/${lng.toFixed(5)}`;
  }

  /** Notes in the address where the reader has moved the map. */
  remember() {
    if (this.#hasPlace) amend({ map: this.#camera() });
  }

  /** Goes where the address says, or else to the subject, or at first to the whole fleet. @param {View} view @param {Subject} subject */
  aim(view, subject) {
    const [zoom, lat, lon] = (view.map ?? "").split("/").map(Number);
    const frame = subject.frame?.length ? subject.frame : this.#hasPlace ? [] : this.folder.fleet;
    const isGiven = Number.isFinite(zoom + lon) && Math.abs(lat) <= 90;
    const padding = Math.min(50, this.map.getCanvas().clientHeight / 8);
    this.#hasPlace ||= isGiven || frame.length > 0;
    if (isGiven && view.map !== this.#camera()) this.map.jumpTo({ zoom, center: [lon, lat] });
    if (!isGiven && frame.length) this.map.fitBounds(boxAround(frame), { padding, maxZoom: 12.5, animate: false });
    this.remember();
  }

  /** @param {Subject} subject */
  stress({ lines = [], points = [] }) {
    this.traffic.chosen(
      lines.flatMap((line) => stretchesOf(line, () => () => true, true)),
      points,
    );
  }

  /** @param {View} view @param {Matches} matches @param {Found} found @param {string} foundBy The query that found them. */
  async show(view, matches, found, foundBy) {
    const { folder, traffic, map } = this;
    const [layers, period, { version }] = [layersOf(folder, view), periodOf(view), folder.feed];
    showLegend(folder, view);
    this.background.showOnline(layers.online);
    for (const id of ["zones", "zones-edge", "zones-name"])
      map.setLayoutProperty(id, "visibility", layers.zones ? "visible" : "none");
    const narrowedBy = choosesEvents(view) && foundBy;
    /** @param {Vessel} vessel */
    const passes = ({ timestamp, mismatch }) =>
      timestamp >= period.since && timestamp < period.until && (!view.only || mismatch);
    const side = map.getZoom() < 3 ? 1 : map.getZoom() < 6 ? 0.25 : 0.05;
    await Promise.all([
      this.#steps.alerts.run(
        layers.alerts && foundBy,
        async () => found.marks.filter((mark) => layers.alerts && folder.overview.alerts.includes(mark.type)),
        (alerts) => traffic.alerts(alerts),
      ),
      this.#steps.points.run(
        [version, layers.vessels, period, view.only, narrowedBy],
        async () => (narrowedBy ? spansByTrack(found.marks) : null),
        (spans) =>
          traffic.vessels(folder.fleet.filter((v) => layers.vessels && passes(v) && (!spans || spans.has(v.track_id)))),
      ),
      this.#steps.effort.run(
        layers.effort && [version, period, side],
        async () => (layers.effort ? folder.source.effort(period) : []),
        (effort) => traffic.effort(effort, side),
      ),
      this.#showTracks(view, matches, found, foundBy, layers.tracks),
      this.background.follow(),
    ]);
    if (!layers.online)
      byId("map-note").textContent = [
        layers.tracks && !this.#allTracks && "Only the newest tracks are drawn. Choose a period, or zoom in.",
        !found.all_marked && "Only the newest events are on the map.",
      ]
        .filter(Boolean)
        .join(" ");
  }

  /** A server is asked for more than is in sight, so that small moves need no new answer. */
  #box() {
    if (!this.folder.source.reviews || this.folder.fleet.length <= SMALL_FLEET) return WORLD;
    const [[west, south], [east, north]] = this.map.getBounds().toArray();
    const side = 2 ** Math.ceil(Math.log2((east - west) / 2));
    return [west, south, east, north].map(
      (edge, i) => (i < 2 ? Math.floor(edge / side) : Math.ceil(edge / side)) * side,
    );
  }

  /** @param {View} view @param {Matches} matches @param {Found} found @param {string} foundBy @param {boolean} isWanted */
  #showTracks(view, matches, found, foundBy, isWanted) {
    const { folder } = this;
    const [period, box] = [periodOf(view), this.#box()];
    const byEvents = choosesEvents(view) || Boolean(view.q && !matches.all.length && found.count);
    const byVessel = view.only ? folder.fleet.filter((vessel) => vessel.mismatch) : matches.all;
    /** @returns {Promise<Stretch[]>} */
    const load = async () => {
      const spans = byEvents ? spansByTrack(found.marks) : null;
      const tracks = new Set(spans?.keys() ?? byVessel.map((vessel) => vessel.track_id));
      const isNarrowed = byEvents || Boolean(view.only) || tracks.size > 0;
      if (!isWanted || (isNarrowed && !tracks.size)) return [];
      const { line, is_whole } = await folder.source.tracks(
        period,
        box,
        tracks.size <= MOST_NAMED_TRACKS ? [...tracks] : [],
      );
      this.#allTracks = is_whole;
      const { t, activity } = line;
      /** An activity keeps to its own colour; an alert takes all that it touches. @param {Mark} mark @param {number} i */
      const covers = ({ type, start, until }, i) =>
        t[i] > start &&
        t[i - 1] < until &&
        (folder.overview.alerts.includes(type) || folder.overview.activities[activity[i]] === type);
      return stretchesOf(line, (track) => {
        if (isNarrowed && !tracks.has(track)) return undefined;
        const own = spans?.get(track);
        return (i) => t[i] > period.since && t[i - 1] < period.until && (!own || own.some((mark) => covers(mark, i)));
      });
    };
    const depends = isWanted && [
      folder.feed.version,
      period,
      box,
      byEvents && foundBy,
      view.only,
      matches.all.length && view.q,
    ];
    return this.#steps.tracks.run(depends, load, (stretches) => this.traffic.tracks(stretches));
  }
}
