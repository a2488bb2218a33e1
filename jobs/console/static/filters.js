// The search box, the tabs and the filters: from the view to the form and to a query, and from the form to the view.

import { rowsOf } from "./columns.js";
import { byId, element, fill } from "./dom.js";
import { alertWords } from "./palette.js";
import { wordsOf } from "./search.js";
import { currentView, go, NO_FILTERS, NO_SUBJECT } from "./view.js";
import { typedPosition, typedTime, words } from "./words.js";

const TABS = ["alerts", "events", "vessels", "ports"];
const EVENT_SORTS = ["severity", "start", "end", "type", "name", "hours", "fishing_h", "distance_m", "place", "status"];
const TYPING_MS = 250;
export const ALL_TIME = { since: -(2 ** 52), until: 2 ** 52 };
/** Marks, in the menu, a model's class that has the name of an alert. */
const AS_ACTIVITY = " (activity)";

/** @param {string} id */
const field = (id) => /** @type {HTMLInputElement} */ (byId(id));
/** @param {View} view */
export const tabOf = (view) => TABS.find((tab) => tab === view.tab) ?? TABS[0];
/** Whether the filters choose a kind of event, which the map then keeps to. @param {View} view */
export const choosesEvents = (view) => Boolean(view.type || view.zone || view.severity || view.case);
/** @param {Period} period */
export const isAllTime = ({ since, until }) => since === ALL_TIME.since && until === ALL_TIME.until;

/** @param {View} view @returns {Period} */
export function periodOf(view) {
  const [since, until] = [typedTime(view.from ?? ""), typedTime(view.to ?? "", true)];
  return { since: Number.isNaN(since) ? ALL_TIME.since : since, until: Number.isNaN(until) ? ALL_TIME.until : until };
}

/** A leading minus turns the order round. @param {string} sort */
export const orderOf = (sort) => ({ sort: sort.replace(/^-/, ""), descending: sort.startsWith("-") });

/** @param {View} view @param {Matches} matches @returns {Filter} */
export function filterOf(view, matches) {
  const isQueue = tabOf(view) !== "events";
  const isOwnOrder = TABS.indexOf(tabOf(view)) < 2 && EVENT_SORTS.includes(orderOf(view.sort ?? "").sort);
  const status = view.status ?? (isQueue ? "new" : "any");
  return {
    ...periodOf(view),
    ...orderOf(isOwnOrder ? (view.sort ?? "") : isQueue ? "severity" : "-start"),
    kind: isQueue ? "alert" : view.kind === "alert" || view.kind === "activity" ? view.kind : "",
    type: view.type ?? "",
    severity: view.severity ?? "",
    status: status === "any" ? "" : status,
    zone: view.zone ?? "",
    case_id: view.case ?? "",
    by_case: isQueue,
    tracks: matches.exact.map((vessel) => vessel.track_id),
    words: matches.exact.length ? [] : wordsOf(view.q ?? ""),
    page: Math.min(1e9, Math.max(0, Math.trunc(Number(view.page)) || 0)),
    marks_activities: choosesEvents(view) || Boolean(view.q),
  };
}

/** Those that the folder has, built in or not. @param {Folder} folder */
const alertTypes = ({ overview }) => /** @type {{type: string}[]} */ (rowsOf(overview.events)).map(({ type }) => type);

/** @param {Folder} folder @param {string} value From the menu. @returns {Changes} */
function typeChosen(folder, value) {
  if (!value || alertTypes(folder).includes(value)) return { kind: value && "alert" };
  return { type: value.replace(AS_ACTIVITY, ""), kind: "activity", tab: "events", status: null, severity: null };
}

/** @param {Folder} folder */
export function listenToFilters(folder) {
  let typing = 0;
  const search = () => {
    const [q, before] = [field("q").value.trim(), currentView().q];
    clearTimeout(typing);
    if (q !== (before ?? ""))
      go({ ...NO_SUBJECT, q, page: null, map: null, ...(!typedPosition(q) && { t: null }) }, !before);
  };
  field("q").oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(search, TYPING_MS);
  };
  field("q").onchange = search;
  for (const name of ["type", "severity", "status", "zone", "only", "from", "to"]) {
    const apply = () => {
      const { value } = field(name);
      const more = name === "type" ? typeChosen(folder, value) : (name === "from" || name === "to") && { t: null };
      go({ [name]: value.trim(), page: null, ...more });
    };
    field(name).onchange = apply;
    // A whole date counts at once. A part of one, such as the 1 of the 15th, waits for Enter.
    field(name).addEventListener("input", () => /^\d{4}-\d\d-\d\d( \d\d:\d\d)?$/.test(field(name).value) && apply());
  }
  byId("clear").onclick = () => go({ ...NO_FILTERS, page: null });
  for (const tab of TABS) {
    byId(`tab-${tab}`).onclick = () => {
      const { q, from, to } = currentView();
      go({ ...NO_FILTERS, q, from, to, tab, sort: null, page: null });
    };
  }
}

/** @param {string} id @param {string[][]} choices Values and their words. @param {string} chosen */
function offer(id, choices, chosen) {
  const all = choices.some(([value]) => value === chosen) ? choices : [...choices, [chosen, words(chosen)]];
  // An open menu would close if it were filled again.
  if (field(id).dataset.offers !== String(all))
    fill(
      field(id),
      all.map(([value, text]) => element("option", { value }, text)),
    );
  field(id).dataset.offers = String(all);
  field(id).value = chosen;
}

/** @param {Folder} folder @param {View} view @param {boolean} isNewView If not, what is being typed stays. */
export function showFilters(folder, view, isNewView) {
  const [{ overview, zones: shapes }, tab, alerts] = [folder, tabOf(view), alertTypes(folder).sort()];
  for (const each of TABS) byId(`tab-${each}`).ariaPressed = String(each === tab);
  /** @param {string} activity */
  const marked = (activity) => (alerts.includes(activity) ? activity + AS_ACTIVITY : activity);
  const activities = overview.activities.filter((activity) => overview.hours.type.includes(activity)).map(marked);
  const types = [
    ...alerts.map((type) => [type, alertWords(folder, type).title]),
    ...activities.map((type) => [type, words(type)]),
  ];
  const zones = [...new Set(shapes?.features.map((zone) => String(zone.properties?.name)))].sort();
  const anyType = ["", tab === "events" ? "All events" : "All alerts"];
  offer("type", [anyType, ...types], view.kind === "activity" ? marked(view.type ?? "") : (view.type ?? ""));
  offer("zone", [["", "Any zone"], ...zones.map((zone) => [zone, zone])], view.zone ?? "");
  field("severity").value = view.severity ?? "";
  field("status").value = view.status ?? (tab === "alerts" ? "new" : "any");
  field("only").value = view.only ?? "";
  for (const name of ["q", "from", "to"]) {
    const value = view[name] ?? "";
    if (isNewView && field(name).value.trim() !== value) field(name).value = value;
  }
  const listsEvents = TABS.indexOf(tab) < 2;
  for (const name of ["type", "severity", "status", "save"]) field(name).hidden = !listsEvents;
  field("zone").hidden = !listsEvents || !zones.length;
  field("only").hidden = tab !== "vessels";
  const wrong = ["from", "to"].find((name) => view[name] && Number.isNaN(typedTime(view[name])));
  const { since, until } = periodOf(view);
  const backwards = since < until ? "" : "From must be earlier than To, so nothing is listed.";
  byId("mistake").textContent = wrong
    ? `“${view[wrong]}” is not used. Write 2024-03-05 or 2024-03-05 14:30.`
    : backwards;
}
