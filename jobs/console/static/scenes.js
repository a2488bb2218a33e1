// Where the vessels are and who is in each port: at a moment, at the end of a period, or in the newest data.

import { ALL_TIME } from "./filters.js";
import { presenceIn } from "./ports.js";
import { whereabouts } from "./whereabouts.js";
import { HOUR_MS } from "./words.js";

export const WAKE_MS = 20 * 60e3;

/** The last few answers, for as long as the folder stays the same. @template T */
class Recent {
  /** @type {Map<string, Promise<T>>} */
  #answers = new Map();

  /** @param {unknown} question @param {() => Promise<T>} ask */
  get(question, ask) {
    const key = JSON.stringify(question);
    const answer = this.#answers.get(key) ?? ask();
    this.#answers.delete(key);
    this.#answers.set(key, answer);
    if (this.#answers.size > 3) this.#answers.delete([...this.#answers.keys()][0]);
    answer.catch(() => this.#answers.delete(key));
    return answer;
  }
}

/** @param {Folder} folder @param {Sighting[]} sightings */
export const shipsOf = (folder, sightings) =>
  sightings.flatMap((sighting) => {
    const vessel = folder.vessel(sighting.track_id);
    return vessel ? { ...vessel, ...sighting } : [];
  });

export class Scenes {
  /** @type {Recent<[Movement, Call[]]>} */
  #hours = new Recent();
  /** @type {Recent<Scene>} */
  #scenes = new Recent();

  /** @param {Folder} folder */
  constructor(folder) {
    this.folder = folder;
  }

  /** A server is asked for an hour at a time, so that playing needs few answers. @param {number} t */
  hourAround(t) {
    const { source, feed } = this.folder;
    const since = Math.floor(t / HOUR_MS) * HOUR_MS;
    const period = { since: since - WAKE_MS, until: since + HOUR_MS };
    return this.#hours.get([feed.version, since], () => Promise.all([source.movement(period), source.calls(period)]));
  }

  /** @param {Maybe<number>} moment @param {Period} period It counts only if there is no moment. */
  at(moment, period) {
    return this.#scenes.get([this.folder.feed.version, moment ?? period], () => this.#sceneAt(moment, period));
  }

  /** @param {Maybe<number>} moment @param {Period} period @returns {Promise<Scene>} */
  async #sceneAt(moment, period) {
    const { folder } = this;
    if (moment !== null) {
      const [movement, calls] = await this.hourAround(moment);
      const ships = shipsOf(folder, whereabouts(movement, { since: moment, until: moment }));
      return { moment, t: moment, ships, movement, ...presenceIn(folder, calls, ships, moment) };
    }
    if (period.since >= period.until) return { moment, t: folder.newest, ships: [], inPort: new Map(), waiting: [] };
    const t = Math.min(period.until, folder.newest);
    const reachesTheEnd = period.until > (folder.overview.period.last[0] ?? ALL_TIME.since);
    const [calls, ships] = await Promise.all([
      folder.source.calls({ since: t, until: t }),
      reachesTheEnd
        ? folder.fleet.filter((vessel) => vessel.timestamp >= period.since)
        : folder.source.there(period).then((sightings) => shipsOf(folder, sightings)),
    ]);
    return { moment, t, ships, ...presenceIn(folder, calls, ships, t) };
  }
}
