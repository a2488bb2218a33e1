// The map's layers and key. Those that the reader has switched are in the address.

import { CELL_LAYERS } from "./cells.js";
import { byId, element, fill, note } from "./dom.js";
import { choosesEvents } from "./filters.js";
import { activityLabel, alertColour, swatch } from "./palette.js";
import { FADED_AFTER_MS } from "./traffic.js";
import { go } from "./view.js";
import { lasting } from "./words.js";

const NAMES = {
  vessels: "Vessels",
  alerts: "Alerts",
  tracks: "Tracks",
  ...Object.fromEntries(Object.entries(CELL_LAYERS).map(([name, { title }]) => [name, title])),
  zones: "Zones",
  online: "Online map",
};
export const SMALL_FLEET = 2000;

/** A link never switches the online map on: that is for the reader to do. */
let isOnline = false;

/** @param {Folder} folder @param {View} view @param {Maybe<number>} moment @returns {Record<string, boolean>} */
export function layersOf(folder, view, moment) {
  const tracks =
    moment === null && (folder.fleet.length <= SMALL_FLEET || choosesEvents(view) || Boolean(view.from || view.to));
  const usual = Object.entries({
    vessels: true,
    alerts: true,
    tracks,
    effort: false,
    density: false,
    reception: false,
    zones: true,
  });
  const layers = usual.map(([name, isOn]) => [name, view[`${name}-layer`] ? view[`${name}-layer`] === "on" : isOn]);
  return { ...Object.fromEntries(layers), online: isOnline };
}

/** @param {Record<string, boolean>} layers */
export const shadedBy = (layers) => Object.entries(CELL_LAYERS).find(([name]) => layers[name])?.[1];

/** @param {Folder} folder @param {Record<string, boolean>} layers */
export function showLegend(folder, layers) {
  const legend = byId("layers");
  const { has_counts } = folder.overview;
  /** @type {Record<string, boolean>} */
  const has = { zones: Boolean(folder.zones), density: has_counts, reception: has_counts };
  const shows = JSON.stringify([layers, folder.overview.activities, has]);
  if (legend.dataset.shows === shows) return;
  legend.dataset.shows = shows;
  const focused = legend.querySelector(":focus")?.id;
  const switches = Object.entries(NAMES).map(([name, text]) => {
    const onchange = () => {
      if (name === "online") isOnline = !isOnline;
      const rivals = name in CELL_LAYERS ? Object.keys(CELL_LAYERS).map((other) => [`${other}-layer`, null]) : [];
      go(
        name === "online" ? {} : { ...Object.fromEntries(rivals), [`${name}-layer`]: layers[name] ? "off" : "on" },
        false,
      );
    };
    const box = element("input", { id: `show-${name}`, type: "checkbox", checked: layers[name], onchange });
    return (has[name] ?? true) && element("label", {}, box, text);
  });
  const keys = [
    ...folder.overview.activities.map((activity) => activityLabel(folder, activity)),
    [swatch(alertColour("high"), "alert"), "High alert"],
    [swatch(alertColour("low"), "alert"), "Other alert"],
    [swatch("none", "waiting"), "Waiting for a berth"],
  ];
  const shaded = shadedBy(layers);
  const shades = shaded?.shades.map(([least, colour]) => element("span", {}, swatch(colour, "cell"), `${least}+`));
  fill(
    legend,
    element("div", {}, switches),
    element(
      "div",
      {},
      keys.map((key) => element("span", {}, key)),
    ),
    note(`An arrow is a vessel on the move. A pale one has been silent for over ${lasting(FADED_AFTER_MS)}.`),
    shaded && element("p", { className: "soft shades" }, shaded.unit, shades),
  );
  if (focused) byId(focused).focus();
}
