// The view is the address: every choice is in it, so reloading, going back and sending a link all work.

import { element } from "./dom.js";

/** Closes whatever the side panel shows. The moment, `t`, stays. */
export const NO_SUBJECT = { vessel: null, event: null, port: null, among: null, at: null, back: null };
export const NO_FILTERS = {
  q: null,
  kind: null,
  type: null,
  severity: null,
  status: null,
  zone: null,
  case: null,
  from: null,
  to: null,
  only: null,
};

/** @returns {View} */
export const currentView = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** The moment that it names, if any. @param {View} view */
export const momentOf = (view) => (Math.abs(Number(view.t)) < 2 ** 43 ? Math.round(Number(view.t)) : null);

/** @param {Changes} view */
function written(view) {
  const entries = Object.entries(view).filter(([, value]) => value || value === 0);
  const query = new URLSearchParams(entries.map(([name, value]) => [name, String(value)]));
  return String(query).replaceAll("%2F", "/").replaceAll("%2C", ",");
}

/** @param {Changes} changes */
const address = (changes) => `#${written({ ...currentView(), ...changes })}`;

/** Changes the address only. @param {Changes} changes */
export const amend = (changes) => history.replaceState(null, "", address(changes));

/** @param {Changes} changes @param {boolean} isStep Whether going back should undo it. */
export function go(changes, isStep = true) {
  if (isStep && address(changes) !== address({})) history.pushState(null, "", address(changes));
  else amend(changes);
  dispatchEvent(new Event("popstate"));
}

/** Opens something in the side panel. Without `map`, the map moves to it. An event has a moment of its own. @param {Changes} subject */
export const opening = (subject) => ({ ...NO_SUBJECT, map: null, ...(subject.event && { t: null }), ...subject });

const MOST_BACK_CHARACTERS = 4000;

/** The same from a link in the side panel, so that Back returns to what that shows now. @param {Changes} subject */
export function onward(subject) {
  const view = currentView();
  const back = written(Object.fromEntries([...Object.keys(NO_SUBJECT), "t"].map((name) => [name, view[name]])));
  return { ...opening(subject), back: back.length < MOST_BACK_CHARACTERS ? back : null };
}

/** @param {View} view @returns {Changes} */
export const backFrom = ({ back }) =>
  back ? { ...NO_SUBJECT, t: null, map: null, ...Object.fromEntries(new URLSearchParams(back)) } : NO_SUBJECT;

/** @param {Changes} changes @param {Child[]} text */
export function link(changes, ...text) {
  /** @param {MouseEvent} click */
  const onclick = (click) => {
    click.stopPropagation();
    if (click.ctrlKey || click.metaKey || click.shiftKey) return;
    click.preventDefault();
    go(changes);
  };
  return element("a", { href: address(changes), onclick }, text);
}
