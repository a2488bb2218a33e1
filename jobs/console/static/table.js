// Tables of rows. The whole list is one stop for the Tab key, and the arrow keys move within it.

import { element, fill } from "./dom.js";

export const PAGE_ROWS = 100;

/** The nearest page that there is. @param {number} page @param {number} count */
export const pageOf = (page, count) => Math.max(0, Math.min(page, Math.ceil(count / PAGE_ROWS) - 1));

/** @template Row @param {Column<Row>[]} columns @param {Row} row */
const cells = (columns, row) => columns.map(({ show, className = "" }) => element("td", { className }, show(row)));

/** A narrow window hides some columns. @param {HTMLElement} table */
const stopsOf = (table) =>
  /** @type {HTMLElement[]} */ ([...table.querySelectorAll("thead button, tbody tr")]).filter(
    (stop) => stop.offsetParent,
  );

/** Long text is cut to fit its column, so the pointer shows all of it. @param {MouseEvent} over */
function showWhole({ target }) {
  if (target instanceof HTMLTableCellElement && target.scrollWidth > target.clientWidth)
    target.title = target.textContent ?? "";
}

/** @param {HTMLElement} table */
function moveByArrows(table) {
  const stops = stopsOf(table);
  const entry = stops.find((stop) => stop.ariaSelected === "true") ?? stops.find((stop) => stop.tagName === "TR");
  for (const each of [...stops, ...table.querySelectorAll("a")]) each.tabIndex = each === entry ? 0 : -1;
  table.onkeydown = (key) => {
    const at = stops.indexOf(/** @type {HTMLElement} */ (key.target));
    const steps = { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10, Home: -stops.length, End: stops.length };
    const step = Object.entries(steps).find(([name]) => name === key.key)?.[1];
    if (step) stops[Math.max(0, Math.min(at + step, stops.length - 1))].focus();
    else if (key.key === "Enter") stops[at]?.click();
    else return;
    key.preventDefault();
  };
  return stops;
}

/**
 * @template Row
 * @param {HTMLElement} table @param {Column<Row>[]} columns @param {Row[]} rows
 * @param {{open(row: Row): void, isOpen(row: Row): boolean, order: {sort: string, descending: boolean}, sortBy(field: string): void}} how
 */
export function fillTable(table, columns, rows, { open, isOpen, order, sortBy }) {
  const focused = stopsOf(table).findIndex((stop) => stop.matches(":focus"));
  const headings = columns.map(({ heading, sort, className = "" }) => {
    const ariaSort = sort !== order.sort ? null : order.descending ? "descending" : "ascending";
    const text = sort ? element("button", { onclick: () => sortBy(sort) }, heading) : heading;
    return element("th", { className, ariaSort }, text);
  });
  const lines = rows.map((row) =>
    element("tr", { onclick: () => open(row), ariaSelected: String(isOpen(row)) }, cells(columns, row)),
  );
  fill(table, element("thead", {}, element("tr", {}, headings)), element("tbody", { onmouseover: showWhole }, lines));
  const stops = moveByArrows(table);
  if (focused >= 0) stops[Math.min(focused, stops.length - 1)].focus({ preventScroll: true });
}

/** For the side panel. @template Row @param {Column<Row>[]} columns @param {Row[]} rows */
export function smallTable(columns, rows) {
  if (!rows.length) return element("p", { className: "soft" }, "None.");
  const headings = columns.map(({ heading, className = "" }) => element("th", { className }, heading));
  const lines = rows.map((row) => element("tr", {}, cells(columns, row)));
  const table = element("table", {}, element("thead", {}, element("tr", {}, headings)), element("tbody", {}, lines));
  return element("div", { className: "small" }, table);
}
