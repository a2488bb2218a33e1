// The answers of `wakeline serve`.

import { rowsOf, seriesOf } from "./columns.js";
import { byTrack } from "./whereabouts.js";

/** @param {string} name @param {object} question */
async function post(name, question) {
  const response = await fetch(`api/${name}`, {
    method: "POST",
    headers: { "X-Wakeline": "1" },
    body: JSON.stringify(question),
    signal: name === "status" ? AbortSignal.timeout(20e3) : null,
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

/** @param {string} name */
const ask = async (name, question = {}) => (await post(name, question)).json();

/** @returns {Source} */
export function served() {
  return {
    limits: [],
    status: () => ask("status"),
    overview: () => ask("overview"),
    fleet: async () => rowsOf(await ask("fleet")),
    chart: () => ask("chart"),
    zones: () => ask("zones"),
    land: (west, south) => ask("land", { west, south }),
    async events(filter) {
      const found = await ask("events", filter);
      return { ...found, rows: rowsOf(found.rows), marks: rowsOf(found.marks) };
    },
    async *allEvents(filter) {
      const reader = (await post("events-file", filter)).body?.pipeThrough(new TextDecoderStream()).getReader();
      let unfinished = "";
      for (let part = await reader?.read(); part && !part.done; part = await reader?.read()) {
        const lines = part.value.split("\n");
        lines[0] = unfinished + lines[0];
        unfinished = lines.pop() ?? "";
        for (const line of lines) yield JSON.parse(line);
      }
    },
    event: async (id) => /** @type {VesselEvent[]} */ (rowsOf(await ask("event", { id })))[0],
    async vessel(id, period) {
      const { profile, events, calls, voyages, hauls, others, line, labels } = await ask("vessel", { id, ...period });
      return {
        profile: /** @type {Profile[]} */ (rowsOf(profile))[0],
        events: rowsOf(events),
        calls: rowsOf(calls),
        voyages: rowsOf(voyages),
        hauls: rowsOf(hauls),
        others: Object.entries(others).map(([name, rows]) => [name, rowsOf(rows)]),
        line: seriesOf(line),
        labels: seriesOf(labels),
      };
    },
    picture: (id, t) => ask("picture", { id, until: t }),
    calls: async (period, id = "") => rowsOf(await ask("calls", { ...period, id })),
    async movement(period) {
      const { line, activities } = await ask("movement", period);
      return { line: seriesOf(line), activities: byTrack(rowsOf(activities)) };
    },
    async there(period, area) {
      const corners = area?.corners.map(({ lat, lon }) => [lat, lon]);
      return rowsOf(await ask("there", { ...period, corners, radius_m: area?.radius_m }));
    },
    usual: async () => rowsOf(await ask("usual")),
    effort: async (period) => rowsOf(await ask("effort", period)),
    async tracks(period, box, tracks) {
      const found = await ask("tracks", { ...period, box, tracks });
      return { ...found, line: seriesOf(found.line) };
    },
    reviews: {
      add: (mark) => ask("review", mark),
      verdicts: async (id) => rowsOf(await ask("verdicts", { id })),
      corrections: (id) => ask("corrections", { id }),
      file: () => ask("corrections-file"),
    },
  };
}
