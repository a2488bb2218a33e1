// The map: its camera, and which of the traffic the view lets it draw.

import { cellsOf } from "./cells.js";
import { Background, SEA } from "./chart.js";
import { byId } from "./dom.js";
import { choosesEvents, periodOf } from "./filters.js";
import { layersOf, SMALL_FLEET, shadedBy, showLegend } from "./legend.js";
import { followPointer } from "./pointer.js";
import { WAKE_MS } from "./scenes.js";
import { wordsOf } from "./search.js";
import { beside, boxAround, bulkOf, positionAt, stretchesOf } from "./shapes.js";
import { Step } from "./step.js";
import { Traffic } from "./traffic.js";
import { amend } from "./view.js";
import { STOPPED_KN, wakes } from "./whereabouts.js";

const MOST_NAMED_TRACKS = 20_000;
/** At a moment, an alert is on the map for this long before and after it. */
const ALERT_MARGIN_MS = 30 * 60e3;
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

/**
 * The vessels that a filter on events leaves. At a moment, those in such an event then. Otherwise, each where it last
 * began the chosen activity. An alert has its own mark.
 * @param {Scene} scene @param {Mark[]} marks The newest first.
 */
function shipsIn({ ships, moment, t }, marks) {
  const spans = spansByTrack(marks);
  return ships.flatMap((ship) => {
    const own = spans.get(ship.track_id) ?? [];
    if (moment !== null) return own.some(({ start, until }) => start <= moment && moment <= until) ? ship : [];
    const last = own.find((mark) => !mark.is_alert);
    if (!last) return own.length ? ship : [];
    const isGoingOn = last.until >= ship.timestamp && last.type === ship.activity;
    const then = { lat: last.lat, lon: last.lon, activity: last.type, sog: null, cog: null, heading: null };
    return isGoingOn ? ship : { ...ship, ...then, timestamp: t, began: last.start };
  });
}

export class SeaMap {
  /** @type {Subject["chosen"]} */
  #chosen = [];
  #subjects = 0;
  #steps = { ships: new Step(), tracks: new Step(), cells: new Step() };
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
    const frame = subject.frame?.length ? subject.frame : this.#hasPlace ? [] : bulkOf(this.folder.fleet);
    const isGiven = Number.isFinite(zoom + lon) && Math.abs(lat) <= 90;
    const margin = Math.min(50, this.map.getCanvas().clientHeight / 8);
    const covered = byId("legend").matches("[open]") && byId("map").clientWidth > 600 ? byId("legend").offsetWidth : 0;
    const padding = { top: margin, bottom: margin, left: margin, right: margin + covered };
    this.#hasPlace ||= isGiven || frame.length > 0;
    if (isGiven && view.map !== this.#camera()) this.map.jumpTo({ zoom, center: [lon, lat] });
    if (!isGiven && frame.length) this.map.fitBounds(boxAround(frame), { padding, maxZoom: 12.5, animate: false });
    this.remember();
  }

  /** @param {Subject} subject */
  stress({ chosen = [], outline = [] }) {
    [this.#chosen, this.#subjects] = [chosen, this.#subjects + 1];
    this.traffic.chosen(chosen.map(({ line }) => stretchesOf(line, () => () => true, true)));
    this.traffic.outline("area", outline);
  }

  /** All that moves with the clock. @param {View} view @param {Found} found @param {string} foundBy The query that found them. @param {Maybe<number>} moment @param {() => Promise<Scene>} sceneOf */
  showShips(view, found, foundBy, moment, sceneOf) {
    const { folder, traffic, map } = this;
    const layers = layersOf(folder, view, moment);
    const depends = [foundBy, moment, moment !== null && view.map, layers, view.only, this.#subjects];
    return this.#steps.ships.run(depends, sceneOf, (scene) => {
      const chosen =
        choosesEvents(view) && (moment === null || !view.event) ? shipsIn(scene, found.marks) : scene.ships;
      const ships = chosen.filter((ship) => layers.vessels && (!view.only || ship.mismatch));
      const shown = new Set(scene.waiting.length ? ships : []);
      traffic.vessels(ships, scene);
      traffic.waiting(scene.waiting.filter((ship) => shown.has(ship)));
      /** @param {Mark} mark */
      const isThen = ({ start, until }) =>
        moment === null || (start - ALERT_MARGIN_MS <= moment && moment <= until + ALERT_MARGIN_MS);
      traffic.alerts(found.marks.filter((mark) => layers.alerts && mark.is_alert && isThen(mark)));

      const bounds = map.getBounds();
      const middle = bounds.getCenter().lng;
      const moving = ships.filter(
        (ship) => (ship.sog ?? 0) > STOPPED_KN && bounds.contains([beside(ship.lon, middle), ship.lat]),
      );
      const doing = new Map(moving.length <= SMALL_FLEET ? moving.map((ship) => [ship.track_id, ship.activity]) : []);
      const lately = { since: scene.t - WAKE_MS, until: scene.t };
      traffic.wakes(scene.movement ? wakes(scene.movement.line, lately, (track) => doing.has(track)) : [], doing);
      traffic.here(
        this.#chosen?.map(({ line, name, otherwise }) => ({
          name,
          at: positionAt(line, moment ?? Infinity) ?? otherwise,
        })) ?? [],
      );
    });
  }

  /** @param {View} view @param {Matches} matches @param {Found} found @param {string} foundBy @param {Maybe<number>} moment */
  async show(view, matches, found, foundBy, moment) {
    const { folder, traffic, map } = this;
    const [layers, period, { version }] = [layersOf(folder, view, moment), periodOf(view), folder.feed];
    showLegend(folder, layers);
    this.background.showOnline(layers.online);
    for (const id of ["zones", "zones-edge", "zones-line", "zones-name"])
      map.setLayoutProperty(id, "visibility", layers.zones ? "visible" : "none");
    const shaded = shadedBy(layers);
    const side = map.getZoom() < 3 ? 1 : map.getZoom() < 6 ? 0.25 : 0.05;
    await Promise.all([
      this.#steps.cells.run(
        shaded && [shaded.title, version, period, side],
        async () => (shaded ? cellsOf(shaded, await shaded.load(folder.source, period), side) : []),
        (cells) => traffic.cells(cells),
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
    const byEvents = choosesEvents(view) || Boolean(wordsOf(view.q ?? "").length && !matches.all.length && found.count);
    const byVessel = view.only ? folder.fleet.filter((vessel) => vessel.mismatch) : matches.all;
    /** @returns {Promise<Stretch[]>} */
    const load = async () => {
      const spans = byEvents ? spansByTrack(found.marks) : null;
      const tracks = new Set(spans?.keys() ?? byVessel.map((vessel) => vessel.track_id));
      const isNarrowed = byEvents || Boolean(view.only) || tracks.size > 0;
      if (!isWanted || period.since >= period.until || (isNarrowed && !tracks.size)) return [];
      const { line, is_whole } = await folder.source.tracks(
        period,
        box,
        tracks.size <= MOST_NAMED_TRACKS ? [...tracks] : [],
      );
      this.#allTracks = is_whole;
      const { t, activity } = line;
      /** An activity keeps to its own colour; an alert takes all that it touches. @param {Mark} mark @param {number} i */
      const covers = ({ type, is_alert, start, until }, i) =>
        t[i] > start && t[i - 1] < until && (is_alert || folder.overview.activities[activity[i]] === type);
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
