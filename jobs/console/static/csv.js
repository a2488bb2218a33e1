// Rows as a CSV file.

import { rowsOf } from "./columns.js";
import { saveCsv } from "./dom.js";

const TIMES = ["start", "end", "until", "reviewed", "timestamp", "first", "last"];

/** A spreadsheet runs text that starts like a formula. A leading apostrophe keeps it text. @param {unknown} value */
function cell(value) {
  if (typeof value === "number") return Number(value.toFixed(5));
  if (typeof value !== "string") return value ?? "";
  const safe = /^\s*[=+\-@]|^[\t\r\n]/.test(value) && !/^-\d+$/.test(value) ? `'${value}` : value;
  // Where the list separator is a semicolon or a tab, a cell can also start after one of those.
  const split = safe.replace(/([;\t\r\n])(?=[\s"]*[=+\-@])/g, "$1'");
  return /[",;\t\r\n]/.test(split) ? `"${split.replaceAll('"', '""')}"` : split;
}

/** @param {string[]} names @param {object} row */
function line(names, row) {
  const values = names.map((name) => Reflect.get(row, name));
  const cells = values.map((value, i) =>
    cell(TIMES.includes(names[i]) && value !== null ? new Date(value).toISOString() : value),
  );
  return `${cells.join(",")}\r\n`;
}

/** @param {string[]} names Of the columns. @param {(object[] | Blob)[]} batches @param {string} file */
export function saveRows(names, batches, file) {
  const parts = batches.map((rows) => (rows instanceof Blob ? rows : rows.map((row) => line(names, row)).join("")));
  // The byte order mark makes Excel read UTF-8.
  saveCsv(["\ufeff", `${names.join(",")}\r\n`, ...parts], file);
}

/** The events that pass the filters, with all their columns. @param {Source} source @param {Filter} filter */
export async function saveEvents(source, filter) {
  let names = /** @type {string[]} */ ([]);
  const batches = [];
  for await (const batch of source.allEvents(filter)) {
    names = Object.keys(batch);
    batches.push(new Blob(rowsOf(batch).map((event) => line(names, event))));
  }
  saveRows(names, batches, "events.csv");
}
