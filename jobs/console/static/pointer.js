// The pointer on the map: its position, what it is over, and where a click leads.

import { byId, element, fill } from "./dom.js";
import { RADII_M } from "./near.js";
import { targetsAt } from "./picking.js";
import { placeText, Sketch } from "./sketch.js";
import { go, NO_SUBJECT } from "./view.js";
import { metresBetween } from "./whereabouts.js";
import { coordinates, words } from "./words.js";

const [MOST_NAMED, MOST_OFFERED] = [4, 31];
/** A click on the water asks who was within about this distance on the screen. */
const NEAR_PX = 30;

/** @param {import("./traffic.js").Traffic} traffic */
export function followPointer(traffic) {
  const [{ map }, tip, sketch] = [traffic, byId("tip"), new Sketch(traffic)];
  /** @param {import("maplibre-gl").MapMouseEvent} pointer */
  const positionOf = ({ lngLat }) => ({ lat: lngLat.lat, lon: lngLat.wrap().lng });
  /** @param {import("maplibre-gl").MapMouseEvent} pointer @param {string} layer */
  const under = ({ point }, layer) =>
    map.queryRenderedFeatures(point, { layers: [layer] }).map((each) => each.properties);
  /** @param {import("maplibre-gl").MapMouseEvent} pointer @returns {Target[]} */
  function targets(pointer) {
    const found = targetsAt(traffic, positionOf(pointer), map.getZoom());
    const ports = under(pointer, "ports").map(({ id, name }) => ({ title: `Port: ${name}`, changes: { port: id } }));
    return found.length ? found : ports.slice(0, 1);
  }

  map.on("click", (pointer) => {
    if (sketch.corners) return sketch.add(positionOf(pointer));
    const found = targets(pointer).map(({ changes }) => changes);
    const among = found.slice(0, MOST_OFFERED).map(({ event, vessel }) => event ?? vessel);
    const aside = map.unproject([pointer.point.x + NEAR_PX, pointer.point.y]);
    const within = RADII_M.find((m) => m >= metresBetween(positionOf(pointer), { lat: aside.lat, lon: aside.lng }));
    const water = { at: placeText(positionOf(pointer)), within: within ?? RADII_M.at(-1) };
    go({
      ...NO_SUBJECT,
      t: traffic.scene?.moment,
      ...(found.length > 1 ? { among: among.join("\n") } : (found[0] ?? water)),
    });
  });
  map.on("mousemove", (pointer) => {
    byId("position").textContent = coordinates(positionOf(pointer));
    if (map.isMoving()) return;
    const found = targets(pointer);
    const lines = [
      ...found.slice(0, MOST_NAMED).map(({ title }) => title),
      ...(found.length > MOST_NAMED ? [`and ${found.length - MOST_NAMED} more`] : []),
      ...under(pointer, "cells")
        .slice(0, 1)
        .map(({ tip }) => tip),
      ...new Set(under(pointer, "zones").map(({ name }) => `Zone: ${name}`)),
      ...new Set(under(pointer, "zones-line").map(({ name, kind }) => `${words(kind)}: ${name}`)),
    ];
    fill(
      tip,
      lines.map((line) => element("div", {}, line)),
    );
    const { x, y } = pointer.point;
    const [left, top] = [x > map.getCanvas().clientWidth / 2, y > map.getCanvas().clientHeight / 2];
    tip.style.translate = `calc(${x}px + ${left ? "-100% - " : ""}12px) calc(${y}px + ${top ? "-100% - " : ""}12px)`;
    map.getCanvas().style.cursor = sketch.corners ? "crosshair" : found.length ? "pointer" : "";
  });
  for (const ending of ["mouseout", "movestart"]) map.on(ending, () => fill(tip));
  map.on("move", () => {
    byId("position").textContent = coordinates({ lat: map.getCenter().lat, lon: map.getCenter().wrap().lng });
  });
}
