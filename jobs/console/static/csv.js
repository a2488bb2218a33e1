// The events that pass the filters as a CSV file, with all their columns.

import { saveCsv } from "./dom.js";

const TIMES = ["start", "end", "until", "reviewed"];

/** A spreadsheet runs text that starts like a formula. A leading apostrophe keeps it text. @param {unknown} value */
function cell(value) {
  if (typeof value !== "string") return value ?? "";
  const safe = /^\s*[=+\-@]|^[\t\r\n]/.test(value) && !/^-\d+$/.test(value) ? `'${value}` : value;
  // Where the list separator is a semicolon or a tab, a cell can also start after one of those.
  const split = safe.replace(/([;\t\r\n])(?=[\s"]*[=+\-@])/g, "$1'");
  return /[",;\t\r\n]/.test(split) ? `"${split.replaceAll('"', '""')}"` : split;
}

/** @param {VesselEvent} event */
function line(event) {
  const cells = Object.entries(event).map(([name, value]) =>
    cell(TIMES.includes(name) && value !== null ? new Date(value).toISOString() : value),
  );
  return `${cells.join(",")}\r\n`;
}

/** @param {Source} source @param {Filter} filter */
export async function saveEvents(source, filter) {
  const parts = [];
  for await (const events of source.allEvents(filter)) {
    if (!parts.length && events.length) parts.push(`${Object.keys(events[0]).join(",")}\r\n`);
    parts.push(new Blob(events.map(line)));
  }
  // The byte order mark makes Excel read UTF-8.
  saveCsv(["\ufeff", ...parts], "events.csv");
}
