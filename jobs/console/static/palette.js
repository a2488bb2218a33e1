// Colours: Okabe and Ito's, then Tol's, which readers with any common colour blindness can tell apart.

import { element } from "./dom.js";
import { words } from "./words.js";

const UNKNOWN = "#8d98a1";
const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#332288", "#882255", "#999933"];
export const INK = "#16232e";
export const WAITING = "#7a3e00";

/** @param {number} activity Its place in the overview's list. */
export const activityColour = (activity) => (activity > 0 ? COLOURS[(activity - 1) % COLOURS.length] : UNKNOWN);

/** @param {Maybe<string>} severity */
export const alertColour = (severity) =>
  severity === "high" ? "#c8102e" : severity === "info" ? "#ffffff" : "#f0e442";

/** @param {string} colour */
export const swatch = (colour, shape = "") =>
  element("span", { className: `swatch ${shape}`, style: `background: ${colour}` });

/** The two vessels of an encounter. */
export const PAIR_COLOURS = ["#332288", "#e69f00"];

/** A user's own rule is not among the built-in alerts, and goes by its name. @param {Folder} folder @param {string} type */
export const alertWords = ({ overview }, type) =>
  overview.alerts.find(({ name }) => name === type) ?? { title: words(type), meaning: "" };

/** @param {Folder} folder @param {string} activity */
export const activityLabel = ({ overview }, activity) => [
  swatch(activityColour(overview.activities.indexOf(activity))),
  words(activity),
];

/** @param {Folder} folder @param {{type: string, is_alert: boolean, severity: Maybe<string>}} event */
export function eventLabel(folder, { type, is_alert, severity }) {
  if (!is_alert) return activityLabel(folder, type);
  const { title, meaning } = alertWords(folder, type);
  return element("span", { title: meaning }, swatch(alertColour(severity), "alert"), title);
}
