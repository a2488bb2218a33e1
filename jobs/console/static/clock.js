// The bar under the map: which moment is shown, and playing on from it.

import { byId } from "./dom.js";
import { amend, currentView, go, momentOf } from "./view.js";
import { typedTime, utc } from "./words.js";

const [MINUTE_MS, FRAME_MS, NOTE_EVERY_MS] = [60e3, 80, 1000];

/** @param {string} id */
const field = (id) => /** @type {HTMLInputElement} */ (byId(id));

export class Clock {
  /** While the slider is dragged or playing, the map is ahead of the address. @type {Maybe<number>} */
  ahead = null;
  #range = { since: 0, until: 0 };
  /** @type {Maybe<number>} */
  #moment = null;
  /** Stands for the playback that is going on. @type {Maybe<object>} */
  #playing = null;

  /** @param {(t: number) => Promise<void>} preview Draws the map alone. @param {() => void} redraw */
  constructor(preview, redraw) {
    this.preview = preview;
    this.redraw = redraw;
    field("slider").oninput = () => {
      this.#playing = null;
      this.#move(field("slider").valueAsNumber);
    };
    field("slider").onchange = () => this.#stop();
    field("moment").onchange = () => {
      const { value } = field("moment");
      const isWrong = value.trim() !== "" && Number.isNaN(typedTime(value));
      field("moment").setCustomValidity(isWrong ? "Write a time such as 2024-03-05 14:30." : "");
      if (field("moment").reportValidity()) go({ t: typedTime(value) || null });
    };
    byId("play").onclick = () => (this.#playing ? this.#stop() : this.#play());
    byId("latest").onclick = () => go({ t: null, event: null });
  }

  get isPlaying() {
    return this.#playing !== null;
  }

  /** The reader has gone somewhere else. */
  release() {
    this.#playing = null;
    this.ahead = null;
  }

  /** @param {Maybe<number>} moment Null for the newest data. @param {Period} range @param {boolean} isLive */
  show(moment, range, isLive) {
    this.#moment = moment;
    this.#range = {
      since: Math.min(range.since, moment ?? Infinity),
      until: Math.max(range.until, moment ?? -Infinity),
    };
    const [min, max] = [Math.floor(this.#range.since / MINUTE_MS), Math.ceil(this.#range.until / MINUTE_MS)];
    if (this.ahead === null) Object.assign(field("slider"), { min: min * MINUTE_MS, max: max * MINUTE_MS });
    field("slider").title = `${utc(this.#range.since)} to ${utc(this.#range.until)}`;
    field("moment").placeholder = isLive ? "Now" : "Last positions";
    byId("latest").textContent = isLive ? "Now" : "Latest";
    this.#showControls();
  }

  #showControls() {
    const t = this.ahead ?? this.#moment;
    Object.assign(field("slider"), { value: t ?? field("slider").max, ariaValueText: utc(t) || "The newest data" });
    if (!field("moment").matches(":focus"))
      field("moment").value = utc(t, t !== null && t % MINUTE_MS && !this.#playing ? 19 : 16);
    field("latest").disabled = t === null;
    Object.assign(byId("play"), { textContent: this.#playing ? "Pause" : "Play" });
    byId("clock").classList.toggle("past", t !== null);
  }

  /** @param {number} t */
  #move(t) {
    this.ahead = Math.max(this.#range.since, Math.min(t, this.#range.until));
    this.#showControls();
    return this.preview(this.ahead);
  }

  #stop() {
    if (this.ahead !== null) go({ t: this.ahead }, momentOf(currentView()) === null);
  }

  async #play() {
    const playing = {};
    this.#playing = playing;
    let t = this.#moment === null || this.#moment >= this.#range.until ? this.#range.since : this.#moment;
    let [before, noted] = [performance.now(), 0];
    while (this.#playing === playing) {
      await Promise.all([this.#move(Math.round(t / 1000) * 1000), new Promise((wake) => setTimeout(wake, FRAME_MS))]);
      if (this.#playing !== playing) return;
      if (t >= this.#range.until) return this.#stop();
      // Time spent waiting for the server is not skipped.
      const now = performance.now();
      t += Math.min(now - before, 500) * Number(field("pace").value);
      before = now;
      if (now - noted > NOTE_EVERY_MS && document.body.ariaBusy === "false") {
        noted = now;
        amend({ t: this.ahead });
        this.redraw();
      }
    }
  }
}
