// A port's page: who is waiting, who is at a berth, and how long vessels waited.

import { rowsOf, sorted } from "./columns.js";
import { element, facts, note, section } from "./dom.js";
import { endOf, startOf, vesselLink } from "./events.js";
import { ageOf } from "./feed.js";
import { smallTable } from "./table.js";
import { HOUR_MS, tenths, whole } from "./words.js";

/** @param {Folder} folder @param {string} id @returns {Promise<Subject>} */
export async function portPage(folder, id) {
  const port = folder.ports.find((each) => each.port_id === id);
  if (!port) {
    const charted = /** @type {(Position & {id: string, name: string})[]} */ (rowsOf(folder.chart.ports));
    const frame = charted.filter((each) => each.id === id);
    return {
      content: [element("h2", {}, frame[0]?.name ?? "Port"), note("The folder has no call at this port.")],
      frame,
    };
  }
  const calls = sorted(await folder.source.port(id), (call) => call.start, true);
  const [waiting, berthed, past] = ["waiting", "berth", null].map((state) => calls.filter((c) => c.presence === state));
  /** @type {Record<string, Column<Call>>} */
  const { who, since, heard, soFar, waited, left } = {
    who: { heading: "Vessel", show: (call) => vesselLink(call, call.presence ? null : call.start), className: "text" },
    since: { heading: "Arrived", show: startOf, className: "text" },
    heard: { heading: "Heard", show: (call) => ageOf(folder, call.heard), className: "text" },
    soFar: {
      heading: "Hours so far",
      show: (call) => tenths((call.heard - call.start) / HOUR_MS),
      className: "number",
    },
    waited: { heading: "Waited (h)", show: (call) => tenths(call.waited_h), className: "number" },
    left: { heading: "Left", show: endOf, className: "text" },
  };
  const content = [
    element("h2", {}, port.port),
    note([port.country, port.unlocode].filter(Boolean).join(" · ")),
    section(
      "Waiting times",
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
    section(`Waiting at anchor (${whole(waiting.length)})`, smallTable([who, since, soFar], waiting)),
    section(`At a berth (${whole(berthed.length)})`, smallTable([who, since, heard], berthed)),
    section("Latest other calls", smallTable([who, left, waited], past)),
  ];
  const present = [...waiting, ...berthed].flatMap((call) => folder.vessel(call.track_id) ?? []);
  return { content, frame: [port, ...present] };
}
