// Starts the page, and draws it again whenever the view or the folder changes.

import { Clock } from "./clock.js";
import { saveEvents } from "./csv.js";
import { byId } from "./dom.js";
import { showFeed } from "./feed.js";
import { filterOf, listenToFilters, periodOf, showFilters, tabOf } from "./filters.js";
import { follow } from "./folder.js";
import { layersOf, showLegend } from "./legend.js";
import { showList } from "./lists.js";
import { SeaMap } from "./map.js";
import { offline } from "./offline.js";
import { isInUse, showPanel, subjectOf } from "./panel.js";
import { portsIn } from "./ports.js";
import { Scenes } from "./scenes.js";
import { matching } from "./search.js";
import { served } from "./served.js";
import { Step } from "./step.js";
import { currentView, go, momentOf, NO_SUBJECT } from "./view.js";
import { HOUR_MS } from "./words.js";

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
  /** The query that found the events. */
  #foundBy = "";

  /** @param {Folder} folder @param {Maybe<SeaMap>} map */
  constructor(folder, map) {
    this.folder = folder;
    this.map = map;
    this.scenes = new Scenes(folder);
    this.clock = new Clock(
      (t) => this.#preview(t).catch(showFailure),
      () => this.draw(false),
    );
    listenToFilters(folder);
    byId("save").onclick = () => saveEvents(folder.source, filterOf(currentView(), this.#matches)).catch(showFailure);
  }

  /** @param {boolean} isNewView Not if only the data or the camera has changed. */
  async draw(isNewView) {
    const turn = ++this.#turn;
    document.body.ariaBusy = "true";
    try {
      this.#isAiming ||= isNewView;
      if (isNewView) this.clock.release();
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
    const { event, vessel, port, among, at, within, when, t, hours, q, from, to, back } = view;
    const isAboutTime = event || vessel || port || at || q;
    const panel = steps.panel.run(
      [this.#panelData, event, vessel, port, among, at, within, when, hours, q, back, isAboutTime && [t, from, to]],
      () => subjectOf(folder, view, matches, this.scenes),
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
    const [tab, period] = [tabOf(view), periodOf(view)];
    const listsScene = tab === "vessels" || tab === "ports";
    const list = Promise.all([events, listsScene && panel]).then(() => {
      const [found, moment] = [this.#found, listsScene ? this.#momentIn(view) : null];
      if (found && isNewest())
        return steps.list.run(
          [steps.events.key, { ...view, map: "", t: moment }],
          async () => ({
            found,
            scene: listsScene ? await this.scenes.at(moment, period) : undefined,
            ports: tab === "ports" ? await portsIn(folder, period) : undefined,
          }),
          (listed) => showList(folder, view, matches, filter, listed),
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
    const [first, last] = [folder.overview.period.first[0] ?? 0, folder.overview.period.last[0] ?? 0];
    const { since, until } = this.#subject.range ?? period;
    const range = { since: Math.max(since, first), until: Math.min(until, last) };
    const isLive = Boolean(folder.feed.now && folder.feed.updated && !folder.feed.stopped);
    this.clock.show(this.#momentIn(view), range.since < range.until ? range : { since: first, until: last }, isLive);
    const foundBy = JSON.stringify([data, { ...filter, page: 0, sort: "", descending: false }]);
    await Promise.all([
      map?.show(view, matches, this.#found, foundBy, this.#momentIn(view)),
      this.#showShips(this.clock.ahead ?? this.#momentIn(view), foundBy),
    ]);
  }

  /** @param {View} view */
  #momentIn(view) {
    return momentOf(view) ?? this.#subject?.moment ?? null;
  }

  /** @param {Maybe<number>} moment */
  async #showShips(moment, foundBy = this.#foundBy) {
    const [view, found] = [currentView(), this.#found];
    this.#foundBy = foundBy;
    if (found) await this.map?.showShips(view, found, foundBy, moment, () => this.scenes.at(moment, periodOf(view)));
  }

  /** @param {number} t */
  async #preview(t) {
    await this.#showShips(t);
    if (this.clock.isPlaying) this.scenes.hourAround(t + HOUR_MS);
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
  if (key.target instanceof HTMLInputElement && !["checkbox", "range"].includes(key.target.type)) return;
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
  // Its width must be known before the map first aims.
  showLegend(folder, layersOf(folder, currentView(), null));
  /** @type {HTMLDetailsElement} */ (byId("legend")).open =
    byId("map").clientHeight > 330 && byId("map").clientWidth > 800;
  await page.draw(true);
}

start().catch(showFailure);
