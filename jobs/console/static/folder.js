// What the page knows of the folder, and keeping that up to date.

import { rowsOf } from "./columns.js";

const ASK_EVERY_MS = 3000;
const MOST_WRONG_CLOCKS = 7;

/** @param {Source} source @param {(trouble?: Error) => void} changed @returns {Promise<Folder>} */
export async function follow(source, changed) {
  /** @param {Feed} feed @param {Folder} [before] */
  async function contents(feed, before) {
    const [overview, fleet] = await Promise.all([source.overview(), source.fleet()]);
    const zones = before?.overview.zones_bytes === overview.zones_bytes ? before.zones : await source.zones();
    /** @type {Map<string, Vessel> | undefined} */
    let byTrack;
    /** @param {string} track */
    const vessel = (track) => {
      byTrack ??= new Map(fleet.map((each) => [each.track_id, each]));
      return byTrack.get(track);
    };
    // Live, a few vessels' clocks may be ahead.
    const times = Float64Array.from(fleet, ({ timestamp }) => timestamp).sort();
    const ahead = feed.updated ? Math.min(MOST_WRONG_CLOCKS, Math.floor(times.length / 10)) : 0;
    const newest = Math.min(times.at(-1 - ahead) ?? 0, overview.period.last[0] ?? 0);
    const vesselCount = new Set(fleet.map(({ mmsi }) => mmsi)).size;
    return {
      feed,
      overview,
      zones,
      fleet,
      vesselCount,
      vessel,
      newest,
      ports: /** @type {Port[]} */ (rowsOf(overview.ports)),
    };
  }

  async function refresh() {
    try {
      const feed = await source.status();
      Object.assign(folder, feed.version === folder.feed.version ? { feed } : await contents(feed, folder));
      changed();
    } catch (error) {
      changed(/** @type {Error} */ (error));
    }
  }

  const [chart, first] = await Promise.all([source.chart(), source.status().then(contents)]);
  /** @type {Folder} */
  const folder = { source, chart, refresh, ...first };
  const askLater = () => setTimeout(() => refresh().then(askLater), ASK_EVERY_MS);
  if (first.feed.now) askLater();
  return folder;
}
