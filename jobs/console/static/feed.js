// The header: whether the feed is alive. A stalled job must not look like a calm sea.

import { byId, element, fill } from "./dom.js";
import { counted, lasting, utc, whole } from "./words.js";

// A running job rewrites its summary every half minute.
const STALLED_AFTER_MS = 2 * 60e3;
const BEHIND_AFTER_MS = 15 * 60e3;

/** @param {Feed} feed */
export const rejectedCount = (feed) => Object.values(feed.rejected ?? {}).reduce((sum, count) => sum + count, 0);

/** By the clock while a job is meant to be running, and else before the end of the data. @param {Folder} folder @param {number} t */
export function ageOf({ feed, newest, overview }, t) {
  if (feed.now && feed.updated && !overview.simulated) return `${lasting(feed.now - t)} ago`;
  return newest - t < 90e3 ? "at the end of the data" : `${lasting(newest - t)} before the end`;
}

/** Its name, and a warning if the map cannot be taken for the present. @param {Folder} folder @returns {string[]} */
function stateOf({ feed, newest, overview }) {
  if (!feed.now) return ["Report"];
  if (feed.is_starting) return ["Starting"];
  if (!feed.updated) return ["Finished"];
  const [updated, stale] = [Date.parse(feed.updated), "The map is not the present."];
  if (feed.stopped) return ["Stopped", `The job was stopped ${lasting(feed.now - updated)} ago. ${stale}`];
  if (feed.now - updated > STALLED_AFTER_MS)
    return ["Stalled", `The job has written nothing for ${lasting(feed.now - updated)}. ${stale}`];
  if (feed.reports_per_s === 0) return ["Silent", `The job is running, but no reports arrive. ${stale}`];
  if (newest && feed.now - newest > BEHIND_AFTER_MS && !overview.simulated)
    return ["Behind", `The newest data is ${lasting(feed.now - newest)} old. ${stale}`];
  return ["Live"];
}

/** @param {Folder} folder @param {Error | undefined} trouble Why the server does not answer. */
export function showFeed(folder, trouble) {
  const { feed, overview, newest } = folder;
  const lost = [
    "No contact",
    `The console's server does not answer (${trouble?.message}). The map is not the present.`,
  ];
  const [state, alarm] = trouble ? lost : stateOf(folder);
  const isLive = feed.now && feed.updated;
  const isTimely = isLive && newest && !overview.simulated;
  const figures = [
    ["Vessels", whole(folder.vesselCount)],
    ["From", !isLive && utc(overview.period.first[0] ?? null)],
    [isLive ? "Newest data" : "To", newest && `${utc(newest)} UTC`],
    ["Age", isTimely && lasting((feed.now ?? 0) - newest)],
    ["Lag", isTimely && lasting(Date.parse(feed.updated ?? "") - newest)],
    ["Reports/s", isLive && state !== "Stalled" && feed.reports_per_s?.toLocaleString("en-US")],
    ["Rejected", feed.rejected && whole(rejectedCount(feed))],
  ].filter(([, value]) => value);
  document.title = `${alarm ? `${state}! ` : ""}Wakeline: ${overview.title}`;
  document.body.classList.toggle("stale", Boolean(alarm));
  fill(byId("title"), overview.title, overview.simulated && element("mark", {}, "Simulated"));
  Object.assign(byId("state"), { textContent: state, className: alarm ? "alarm" : state.toLowerCase() });
  fill(
    byId("figures"),
    figures.map(([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value))),
  );
  const notices = [
    alarm,
    state === "Starting" && "The job has written nothing yet. Its results appear here as they come.",
    feed.messages_lost && `Kafka deleted ${counted(feed.messages_lost, "message")} before the job had read them.`,
    feed.days_left && `Still reading ${counted(feed.days_left, "earlier day")}: lists and totals will grow.`,
    feed.problems[0],
    feed.problems.length > 1 && `(And ${feed.problems.length - 1} more like that.)`,
    ...folder.source.limits,
  ];
  byId("notice").textContent = notices.filter(Boolean).join(" ");
}
