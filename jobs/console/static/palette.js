// Colours: Okabe and Ito's, then Tol's, which readers with any common colour blindness can tell apart.

import { element } from "./dom.js";
import { words } from "./words.js";

const UNKNOWN = "#8d98a1";
const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#332288", "#882255", "#999933"];
export const INK = "#16232e";

/** @param {number} activity Its place in the overview's list. */
export const activityColour = (activity) => (activity > 0 ? COLOURS[(activity - 1) % COLOURS.length] : UNKNOWN);

/** @param {Maybe<string>} severity */
export const alertColour = (severity) =>
  severity === "high" ? "#c8102e" : severity === "info" ? "#ffffff" : "#f0e442";

/** @param {string} colour */
export const swatch = (colour, shape = "") =>
  element("span", { className: `swatch ${shape}`, style: `background: ${colour}` });

/** @param {Folder} folder @param {string} type @param {Maybe<string>} severity */
export function typeLabel({ overview }, type, severity = null) {
  const isAlert = overview.alerts.includes(type);
  const colour = isAlert ? alertColour(severity) : activityColour(overview.activities.indexOf(type));
  return [swatch(colour, isAlert ? "alert" : ""), words(type)];
}
