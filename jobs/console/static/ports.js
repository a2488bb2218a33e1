// Who is in each port at a time, and the ports' figures for a period.

import { sorted } from "./columns.js";
import { isAllTime } from "./filters.js";
import { metresBetween } from "./whereabouts.js";
import { HOUR_MS } from "./words.js";

/** No ship swings so fast. */
const MOST_RESTING_KN = 3;
const [SAME_BERTH_M, SAME_PORT_M] = [500, 25_000];

/**
 * A call stays open for hours after its vessel has left, in case it is only shifting. So where the vessel is decides.
 * @param {Call} call @param {Vessel | undefined} ship As it is at that time, if it is being heard. @param {number} t
 * @returns {Presence | undefined}
 */
function presenceOf(call, ship, t) {
  if (call.start > t || (!call.may_go_on && (call.end ?? t) < t)) return undefined;
  const hasBerthed = call.berthed !== null && call.berthed <= t;
  if (!ship) return hasBerthed ? "silent" : undefined;
  if ((ship.sog ?? 0) >= MOST_RESTING_KN || ["underway", "fishing"].includes(ship.activity)) return undefined;
  // The position of a call that went on to a berth is that berth's, which may be far from where it waited.
  if (!hasBerthed && call.berthed !== null) return "waiting";
  const reach = hasBerthed && ship.activity === "anchored" ? SAME_BERTH_M : SAME_PORT_M;
  return metresBetween(call, ship) > reach ? undefined : hasBerthed ? "berth" : "waiting";
}

/** @param {Folder} folder @param {Call[]} calls The newest first. @param {Vessel[]} ships @param {number} t */
export function presenceIn({ overview }, calls, ships, t) {
  const heard = ships.filter((ship) => t - ship.timestamp <= overview.silence_h * HOUR_MS);
  const byTrack = new Map(heard.map((ship) => [ship.track_id, ship]));
  /** @type {Scene["inPort"]} */
  const inPort = new Map();
  /** @type {Vessel[]} */
  const waiting = [];
  for (const call of calls) {
    const ship = byTrack.get(call.track_id);
    const presence = presenceOf(call, ship, t);
    if (!presence) continue;
    if (!inPort.has(call.port_id)) inPort.set(call.port_id, { waiting: [], berth: [], silent: [] });
    inPort.get(call.port_id)?.[presence].push(call);
    if (ship && presence === "waiting") waiting.push(ship);
  }
  return { inPort, waiting };
}

/** @param {Call} call @param {Period} period */
export const reachesInto = ({ start, end }, { since, until }) =>
  since < until && start < until && (end ?? since) >= since;

/** overview.py gives the same for the whole folder. @param {Folder} folder @param {Period} period @returns {Promise<Port[]>} */
export async function portsIn({ ports, source }, period) {
  if (isAllTime(period)) return ports;
  /** @type {Map<string, Call[]>} */
  const byPort = new Map();
  for (const call of await source.calls(period))
    if (reachesInto(call, period) && !byPort.get(call.port_id)?.push(call)) byPort.set(call.port_id, [call]);
  const found = ports.flatMap((port) => {
    const calls = byPort.get(port.port_id) ?? [];
    const arrivals = calls.flatMap(({ began_before, waited_h }) => (began_before ? [] : (waited_h ?? [])));
    const waits = arrivals.filter((hours) => hours > 0).sort((a, b) => a - b);
    const median_wait_h = waits.length ? (waits[(waits.length - 1) >> 1] + waits[waits.length >> 1]) / 2 : null;
    const counts = { calls: calls.length, arrivals: arrivals.length, waits: waits.length };
    return calls.length ? { ...port, ...counts, median_wait_h, longest_wait_h: waits.at(-1) ?? null } : [];
  });
  return sorted(found, (port) => port.calls, true);
}
