// Elements and formats. The scripts of this folder are joined into one scope, in the order that document.py gives.

const byId = (id) => document.getElementById(id);

/** Strings among `children` become text nodes. Nothing on the page is built from markup, so names stay text. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat().filter((child) => child || child === 0));
  return made;
}

const HOUR_MS = 3600e3;
const NAUTICAL_MILE_M = 1852;
const utc = (ms) => new Date(ms).toISOString().slice(0, 16).replace("T", " ");
const whole = (value) => Math.round(value).toLocaleString("en-US");
const tenths = (value) => (value === null ? "" : value >= 100 ? whole(value) : value.toFixed(1));
const percent = (share) => `${Math.round(share * 100)} %`;
const words = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ").replace("mmsi", "MMSI");
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

// Okabe and Ito's palette, then Tol's, which readers with any common colour blindness can tell apart.
const UNKNOWN_COLOUR = "#8d98a1";
const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#332288", "#882255", "#999933"];
const ALERT_COLOUR = "#f0e442";
const colourOf = (activity) => (activity ? COLOURS[(activity - 1) % COLOURS.length] : UNKNOWN_COLOUR);

function typeColour(data, type) {
  return data.alerts.includes(type) ? ALERT_COLOUR : colourOf(data.activities.indexOf(type));
}

function typeLabel(data, type) {
  const className = data.alerts.includes(type) ? "swatch alert" : "swatch";
  return [element("span", { className, style: `background: ${typeColour(data, type)}` }), words(type)];
}

/** A spreadsheet runs text that starts like a formula. A leading apostrophe keeps it text. */
function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  const safe = /^\s*[=+\-@]|^[\t\r\n]/.test(value) && !/^-\d+$/.test(value) ? `'${value}` : value;
  // Where the list separator is a semicolon or a tab, a cell can also start after one of those.
  const split = safe.replace(/([;\t\r\n])(?=[\s"]*[=+\-@])/g, "$1'");
  return /[",;\t\r\n]/.test(split) ? `"${split.replaceAll('"', '""')}"` : split;
}
