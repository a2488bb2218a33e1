// The map's layers and key. Those that the reader has switched are in the address.

import { byId, element, fill, note } from "./dom.js";
import { choosesEvents } from "./filters.js";
import { alertColour, swatch, typeLabel } from "./palette.js";
import { EFFORT_SHADES, FADED_AFTER_MS } from "./traffic.js";
import { go } from "./view.js";
import { lasting } from "./words.js";

const NAMES = {
  vessels: "Vessels",
  alerts: "Alerts",
  tracks: "Tracks",
  effort: "Fishing effort",
  zones: "Zones",
  online: "Online map",
};
export const SMALL_FLEET = 2000;

/** A link never switches the online map on: that is for the reader to do. */
let isOnline = false;

/** @param {Folder} folder @param {View} view @returns {Record<string, boolean>} */
export function layersOf(folder, view) {
  const tracks = folder.fleet.length <= SMALL_FLEET || choosesEvents(view) || Boolean(view.from || view.to);
  const usual = Object.entries({ vessels: true, alerts: true, tracks, effort: false, zones: true });
  const layers = usual.map(([name, isOn]) => [name, view[`${name}-layer`] ? view[`${name}-layer`] === "on" : isOn]);
  return { ...Object.fromEntries(layers), online: isOnline };
}

/** @param {Folder} folder @param {View} view */
export function showLegend(folder, view) {
  const [layers, legend] = [layersOf(folder, view), byId("layers")];
  const shows = JSON.stringify([layers, folder.overview.activities, !folder.zones]);
  if (legend.dataset.shows === shows) return;
  legend.dataset.shows = shows;
  const focused = legend.querySelector(":focus")?.id;
  const switches = Object.entries(NAMES).map(([name, text]) => {
    const onchange = () => {
      if (name === "online") isOnline = !isOnline;
      go(name === "online" ? {} : { [`${name}-layer`]: layers[name] ? "off" : "on" }, false);
    };
    const box = element("input", { id: `show-${name}`, type: "checkbox", checked: layers[name], onchange });
    return (name !== "zones" || folder.zones) && element("label", {}, box, text);
  });
  const keys = [
    ...folder.overview.activities.map((activity) => typeLabel(folder, activity)),
    [swatch(alertColour("high"), "alert"), "High alert"],
    [swatch(alertColour("low"), "alert"), "Other alert"],
  ];
  const shades = EFFORT_SHADES.map(([hours, colour]) => element("span", {}, swatch(colour, "cell"), `${hours}+`));
  fill(
    legend,
    element("div", {}, switches),
    element(
      "div",
      {},
      keys.map((key) => element("span", {}, key)),
    ),
    note(`Pale: silent for over ${lasting(FADED_AFTER_MS)}.`),
    layers.effort && element("p", { className: "soft shades" }, "Hours a cell", shades),
  );
  if (focused) byId(focused).focus();
}
