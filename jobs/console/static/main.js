// Starts the page, and draws it again whenever the view or the folder changes.

import { saveEvents } from "./csv.js";
import { byId } from "./dom.js";
import { showFeed } from "./feed.js";
import { filterOf, listenToFilters, showFilters } from "./filters.js";
import { follow } from "./folder.js";
import { showList } from "./lists.js";
import { SeaMap } from "./map.js";
import { offline } from "./offline.js";
import { isInUse, showPanel, subjectOf } from "./panel.js";
import { matching } from "./search.js";
import { served } from "./served.js";
import { Step } from "./step.js";
import { currentView, go, NO_SUBJECT } from "./view.js";

/** @param {unknown} error */
function showFailure(error) {
  byId("failure").textContent = `This could not be shown: ${error instanceof Error ? error.message : error}`;
}

class Page {
  #steps = { search: new Step(), events: new Step(), list: new Step(), panel: new Step() };
  /** @type {Matches} */
  #matches = { exact: [], all: [], ports: [] };
  /** @type {Found | undefined} */
  #found;
  /** @type {Subject | undefined} */
  #subject;
  /** The data that the side panel was drawn from. */
  #panelData = "";
  /** Whether the map has yet to go where the view says. */
  #isAiming = false;
  #turn = 0;

  /** @param {Folder} folder @param {Maybe<SeaMap>} map */
  constructor(folder, map) {
    this.folder = folder;
    this.map = map;
    listenToFilters(folder);
    byId("save").onclick = () => saveEvents(folder.source, filterOf(currentView(), this.#matches)).catch(showFailure);
  }

  /** @param {boolean} isNewView Not if only the data or the camera has changed. */
  async draw(isNewView) {
    const turn = ++this.#turn;
    document.body.ariaBusy = "true";
    try {
      this.#isAiming ||= isNewView;
      showFilters(this.folder, currentView(), isNewView);
      await this.#draw(() => turn === this.#turn);
      if (turn === this.#turn) byId("failure").textContent = "";
    } catch (error) {
      showFailure(error);
    }
    if (turn === this.#turn) document.body.ariaBusy = "false";
  }

  /** @param {() => boolean} isNewest */
  async #draw(isNewest) {
    const { folder, map } = this;
    const [view, steps, data] = [currentView(), this.#steps, `${folder.feed.version} ${folder.feed.reviews}`];
    await steps.search.run(
      [data, view.q],
      async () => matching(folder, view.q ?? ""),
      (matches) => {
        this.#matches = matches;
      },
    );
    if (!isNewest()) return;
    const [matches, filter] = [this.#matches, filterOf(view, this.#matches)];
    if (!isInUse()) this.#panelData = data;
    const { event, vessel, port, among, t, hours, q } = view;
    const panel = steps.panel.run(
      [this.#panelData, event, vessel, port, among, t, hours, q],
      () => subjectOf(folder, view, matches),
      (subject) => {
        this.#subject = subject;
        showPanel(view, subject);
        map?.stress(subject);
      },
    );
    const events = steps.events.run(
      [data, filter],
      () => folder.source.events(filter),
      (found) => {
        this.#found = found;
      },
    );
    const list = events.then(() => {
      const found = this.#found;
      if (found && isNewest())
        return steps.list.run(
          [steps.events.key, { ...view, map: "", t: "" }],
          async () => found,
          () => showList(folder, view, matches, filter, found),
        );
    });
    await Promise.all([panel, list]);
    if (!isNewest() || !this.#found || !this.#subject) return;
    // A live job's folder may have been empty until now.
    if (this.#isAiming || !view.map) {
      this.#isAiming = true;
      map?.aim(view, this.#subject);
    }
    this.#isAiming = false;
    await map?.show(
      view,
      matches,
      this.#found,
      JSON.stringify([data, { ...filter, page: 0, sort: "", descending: false }]),
    );
  }

  /** The map moves in `#draw` too, which then goes on by itself. */
  moved() {
    if (this.#isAiming) return;
    this.map?.remember();
    this.draw(false);
  }
}

/** @param {KeyboardEvent} key */
function shortcut(key) {
  if (key.target instanceof HTMLInputElement && key.target.type !== "checkbox") return;
  if (key.key === "Escape") go(NO_SUBJECT);
  if (key.key !== "/") return;
  key.preventDefault();
  byId("q").focus();
}

async function start() {
  /** @type {Page | undefined} */
  let page;
  const opened = SeaMap.open(() => page?.moved());
  const packed = byId("data").textContent;
  const folder = await follow(packed ? await offline(packed) : served(), (trouble) => {
    showFeed(folder, trouble);
    if (!trouble) page?.draw(false);
  });
  showFeed(folder, undefined);
  const map = await opened;
  page = new Page(folder, map && new SeaMap(map, folder));
  addEventListener("popstate", () => page?.draw(true));
  addEventListener("keydown", shortcut);
  /** @type {HTMLDetailsElement} */ (byId("legend")).open =
    byId("map").clientHeight > 330 && byId("map").clientWidth > 800;
  await page.draw(true);
}

start().catch(showFailure);
