// A port's page: who is waiting, who is at a berth, and how long vessels waited.

import { rowsOf } from "./columns.js";
import { element, facts, note, section } from "./dom.js";
import { endOf, startOf, vesselLink } from "./events.js";
import { isAllTime } from "./filters.js";
import { portsIn, reachesInto } from "./ports.js";
import { smallTable } from "./table.js";
import { HOUR_MS, tenths, utc, whole } from "./words.js";

/** @param {Folder} folder @param {string} id @param {Period} period @param {Scene} scene @returns {Promise<Subject>} */
export async function portPage(folder, id, period, scene) {
  const known = folder.ports.find((each) => each.port_id === id);
  if (!known) {
    const charted = /** @type {(Position & {id: string, name: string})[]} */ (rowsOf(folder.chart.ports));
    const frame = charted.filter((each) => each.id === id);
    return {
      content: [element("h2", {}, frame[0]?.name ?? "Port"), note("The folder has no call at this port.")],
      frame,
    };
  }
  const [ports, calls] = await Promise.all([portsIn(folder, period), folder.source.calls(period, id)]);
  const port = ports.find((each) => each.port_id === id) ?? { ...known, calls: 0, arrivals: 0, waits: 0 };
  const { waiting = [], berth = [], silent = [] } = scene.inPort.get(id) ?? {};
  const listed = new Set([...waiting, ...berth, ...silent].map((call) => `${call.track_id} ${call.start}`));
  const others = calls.filter((call) => reachesInto(call, period) && !listed.has(`${call.track_id} ${call.start}`));
  /** @type {Record<string, Column<Call>>} */
  const { who, whoThen, since, soFar, waited, left } = {
    who: { heading: "Vessel", show: (call) => vesselLink(call), className: "text" },
    whoThen: { heading: "Vessel", show: (call) => vesselLink(call, call.start), className: "text" },
    since: { heading: "Arrived", show: startOf, className: "text" },
    soFar: { heading: "Hours", show: (call) => tenths((scene.t - call.start) / HOUR_MS), className: "number" },
    waited: { heading: "Waited (h)", show: (call) => tenths(call.waited_h), className: "number" },
    left: {
      heading: "Left",
      show: (call) => (call.end === null ? "The call is still open" : endOf(call)),
      className: "text",
    },
  };
  const content = [
    element("h2", {}, port.port),
    note([port.country, port.unlocode, `At ${utc(scene.t)} UTC`].filter(Boolean).join(" · ")),
    section(`Waiting at anchor (${whole(waiting.length)})`, smallTable([who, since, soFar], waiting)),
    section(`At a berth (${whole(berth.length)})`, smallTable([who, since, soFar], berth)),
    silent.length > 0 &&
      section(`Fell silent after berthing (${whole(silent.length)})`, smallTable([who, since], silent)),
    section(
      `Waiting times${isAllTime(period) ? "" : " in the period"}`,
      facts([
        ["Calls", whole(port.calls)],
        [
          "Had to wait",
          port.arrivals > 0 && `${whole(port.waits)} of ${whole(port.arrivals)} seen to arrive and berth`,
        ],
        ["Median wait", port.waits > 0 && `${tenths(port.median_wait_h)} h`],
        ["Longest wait", port.waits > 0 && `${tenths(port.longest_wait_h)} h`],
      ]),
    ),
    section("Latest other calls", smallTable([whoThen, left, waited], others)),
  ];
  const present = new Set([...waiting, ...berth].map((call) => call.track_id));
  return { content, frame: [port, ...scene.ships.filter((ship) => present.has(ship.track_id))] };
}
