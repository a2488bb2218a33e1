// The pointer on the map: its position, what it is over, and where a click leads.

import { byId, element, fill } from "./dom.js";
import { targetsAt } from "./picking.js";
import { go, NO_SUBJECT } from "./view.js";
import { coordinates, tenths } from "./words.js";

const [MOST_NAMED, MOST_OFFERED] = [4, 31];

/** @param {import("./traffic.js").Traffic} traffic */
export function followPointer({ map, folder, shown }) {
  const tip = byId("tip");
  /** @param {import("maplibre-gl").MapMouseEvent} pointer */
  const positionOf = ({ lngLat }) => ({ lat: lngLat.lat, lon: lngLat.wrap().lng });
  /** @param {import("maplibre-gl").MapMouseEvent} pointer @param {string} layer */
  const under = ({ point }, layer) =>
    map.queryRenderedFeatures(point, { layers: [layer] }).map((each) => each.properties);
  /** @param {import("maplibre-gl").MapMouseEvent} pointer @returns {Target[]} */
  function targets(pointer) {
    const found = targetsAt(folder, shown, positionOf(pointer), map.getZoom());
    const ports = under(pointer, "ports").map(({ id, name }) => ({ title: `Port: ${name}`, changes: { port: id } }));
    return found.length ? found : ports.slice(0, 1);
  }

  map.on("click", (pointer) => {
    const found = targets(pointer).map(({ changes }) => changes);
    const among = found.slice(0, MOST_OFFERED).map(({ event, vessel }) => event ?? vessel);
    if (found.length) go({ ...NO_SUBJECT, ...(found.length === 1 ? found[0] : { among: among.join("\n") }) });
  });
  map.on("mousemove", (pointer) => {
    byId("position").textContent = coordinates(positionOf(pointer));
    if (map.isMoving()) return;
    const found = targets(pointer);
    const lines = [
      ...found.slice(0, MOST_NAMED).map(({ title }) => title),
      ...(found.length > MOST_NAMED ? [`and ${found.length - MOST_NAMED} more`] : []),
      ...under(pointer, "effort")
        .slice(0, 1)
        .map(({ hours, side }) => `${tenths(hours)} fishing hours in this ${side}° cell`),
      ...new Set(under(pointer, "zones").map(({ name }) => `Zone: ${name}`)),
    ];
    fill(
      tip,
      lines.map((line) => element("div", {}, line)),
    );
    const { x, y } = pointer.point;
    const [left, top] = [x > map.getCanvas().clientWidth / 2, y > map.getCanvas().clientHeight / 2];
    tip.style.translate = `calc(${x}px + ${left ? "-100% - " : ""}12px) calc(${y}px + ${top ? "-100% - " : ""}12px)`;
    map.getCanvas().style.cursor = found.length ? "pointer" : "";
  });
  for (const ending of ["mouseout", "movestart"]) map.on(ending, () => fill(tip));
  map.on("move", () => {
    byId("position").textContent = coordinates({ lat: map.getCenter().lat, lon: map.getCenter().wrap().lng });
  });
}
