// Drawing an area on the map, a corner with each click.

import { byId } from "./dom.js";
import { go, NO_SUBJECT } from "./view.js";

const MOST_CORNERS = 100;

/** For the address. @param {Position} position */
export const placeText = ({ lat, lon }) => `${lat.toFixed(5)},${lon.toFixed(5)}`;

export class Sketch {
  /** Null unless one is being drawn. @type {Maybe<Position[]>} */
  corners = null;

  /** @param {import("./traffic.js").Traffic} traffic */
  constructor(traffic) {
    this.traffic = traffic;
    byId("draw").hidden = false;
    byId("draw").onclick = () => (this.corners ? this.#finish() : this.#show([]));
    traffic.map.on("dblclick", (pointer) => {
      if (!this.corners) return;
      pointer.preventDefault();
      this.#finish();
    });
    addEventListener("keydown", ({ key }) => key === "Escape" && this.corners && this.#show(null));
  }

  /** @param {Position} corner */
  add(corner) {
    if (!this.corners || this.corners.some((each) => placeText(each) === placeText(corner))) return;
    this.#show([...this.corners, corner]);
    if (this.corners.length === MOST_CORNERS) this.#finish();
  }

  #finish() {
    const corners = this.corners ?? [];
    this.#show(null);
    if (corners.length > 2) go({ ...NO_SUBJECT, at: corners.map(placeText).join(";") });
  }

  /** @param {Maybe<Position[]>} corners */
  #show(corners) {
    this.corners = corners;
    this.traffic.outline("sketch", corners ?? []);
    const text = !corners ? "Draw an area" : corners.length > 2 ? "Done" : "Click its corners";
    Object.assign(byId("draw"), { textContent: text, ariaPressed: String(Boolean(corners)) });
  }
}
