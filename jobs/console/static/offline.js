// The answers of a report, from the data in its own file.

import { ofTrack, rowsOf, seriesOf } from "./columns.js";
import { byCase, hoursWithin, passing } from "./offline_search.js";
import { PAGE_ROWS, pageOf } from "./table.js";
import { byTrack, whereabouts } from "./whereabouts.js";
import { counted } from "./words.js";

/** @param {string} packed Gzipped JSON, as base64. @returns {Promise<Source>} */
export async function offline(packed) {
  const text = atob(packed);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const data = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();

  const events = /** @type {VesselEvent[]} */ (rowsOf(data.events));
  const profiles = /** @type {Profile[]} */ (rowsOf(data.profiles));
  const calls = /** @type {Call[]} */ (rowsOf(data.calls));
  const voyages = /** @type {Voyage[]} */ (rowsOf(data.voyages));
  const hauls = /** @type {Haul[]} */ (rowsOf(data.hauls));
  const effort = /** @type {Haul[]} */ (rowsOf(data.effort));
  const line = /** @type {Line} */ (seriesOf(data.line));
  const labels = /** @type {Labels} */ (seriesOf(data.labels));
  const fished = /** @type {{event_id: string, start: number, end: number}[]} */ (rowsOf(data.fished));
  const others = Object.entries(data.others).map(([name, rows]) => /** @type {OtherRows} */ ([name, rowsOf(rows)]));
  const movement = { line, activities: byTrack(events.filter((event) => !event.is_alert)) };
  /** @param {string} id @returns {Sheet | undefined} */
  const sheetOf = (id) => data.sheets.find((/** @type {Sheet} */ sheet) => sheet.track_id === id);
  /** @template {Span & {track_id: string}} Row @param {Row[]} rows @param {string} id */
  const own = (rows, id) => rows.filter((row) => row.track_id === id).sort((a, b) => b.start - a.start);

  return {
    limits: [
      data.selection && `Only ${data.selection}. Rejects are those of the whole run.`,
      data.left_out &&
        `To open quickly, this report has no tracks and events of ${counted(data.left_out, "vessel")}. Those with ` +
          "alerts were taken first, and the totals cover all. wakeline serve shows everything.",
    ].filter(Boolean),
    status: async () => ({ ...data.feed, version: "", reviews: 0 }),
    overview: async () => data.overview,
    fleet: async () => rowsOf(data.fleet),
    chart: async () => data.chart,
    zones: async () => data.zones,
    land: async (west, south) => data.land[`${west},${south}`],
    async events(filter) {
      const found = passing(events, filter, fished);
      const listed = filter.by_case ? byCase(found) : found;
      const page = pageOf(filter.page, listed.length);
      return {
        count: listed.length,
        hours: found.reduce((sum, event) => sum + hoursWithin(event.start, event.until, filter), 0),
        fishing_h: found.reduce((sum, event) => sum + (event.fishing_h ?? 0), 0),
        page,
        all_marked: true,
        rows: listed.slice(page * PAGE_ROWS, (page + 1) * PAGE_ROWS),
        marks: found.filter((event) => filter.marks_activities || event.is_alert),
      };
    },
    async *allEvents(filter) {
      const found = passing(events, filter, fished);
      yield Object.fromEntries(
        Object.keys(data.events).map((name) => [name, found.map((row) => Reflect.get(row, name))]),
      );
    },
    async event(id) {
      const event = events.find((each) => each.event_id === id);
      return (
        event && { ...event, case_size: events.filter((each) => each.case_id && each.case_id === event.case_id).length }
      );
    },
    vessel: async (id) => ({
      profile: profiles.find((profile) => profile.track_id === id),
      events: events.filter((event) => event.track_id === id || event.other_track_id === id).reverse(),
      calls: own(calls, id),
      voyages: own(voyages, id),
      hauls: own(hauls, id),
      others: others.map(([name, rows]) => [name, rows.filter((row) => row.track_id === id)]),
      line: ofTrack(line, id),
      labels: ofTrack(labels, id),
    }),
    picture: async (id) => sheetOf(id) ?? null,
    pictured: (id) => sheetOf(id)?.times ?? [],
    calls: async ({ since, until }, id) =>
      calls.filter(
        (call) =>
          (!id || call.port_id === id) && call.start <= until && (call.may_go_on || (call.end ?? since) >= since),
      ),
    movement: async () => movement,
    there: async (period, area) => whereabouts(movement, period, area),
    usual: async () => rowsOf(data.usual),
    effort: async (period) =>
      effort.flatMap(({ start, end, lat, lon, end_lat, end_lon }) => {
        const hours = hoursWithin(start, end, period) / 2;
        const ends = [
          { lat, lon, hours },
          { lat: end_lat, lon: end_lon, hours },
        ];
        return hours > 0 ? ends : [];
      }),
    tracks: async () => ({ line, is_whole: true }),
  };
}
