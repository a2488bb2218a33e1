// The view is the address: every choice is in it, so reloading, going back and sending a link all work.

import { element } from "./dom.js";

/** Closes whatever the side panel shows. */
export const NO_SUBJECT = { vessel: null, event: null, port: null, among: null, t: null };
export const NO_FILTERS = {
  q: null,
  type: null,
  severity: null,
  status: null,
  zone: null,
  from: null,
  to: null,
  only: null,
};

/** @returns {View} */
export const currentView = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** @param {Changes} changes */
function address(changes) {
  const entries = Object.entries({ ...currentView(), ...changes }).filter(([, value]) => value || value === 0);
  const query = new URLSearchParams(entries.map(([name, value]) => [name, String(value)]));
  return `#${String(query).replaceAll("%2F", "/").replaceAll("%2C", ",")}`;
}

/** Changes the address only. @param {Changes} changes */
export const amend = (changes) => history.replaceState(null, "", address(changes));

/** @param {Changes} changes @param {boolean} isStep Whether going back should undo it. */
export function go(changes, isStep = true) {
  if (isStep && address(changes) !== address({})) history.pushState(null, "", address(changes));
  else amend(changes);
  dispatchEvent(new Event("popstate"));
}

/** Opens something in the side panel. Without `map`, the map moves to it. @param {Changes} subject */
export const opening = (subject) => ({ ...NO_SUBJECT, map: null, ...subject });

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
