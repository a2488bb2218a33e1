// One label of a vessel: which one a moment means, its image, and stepping to the next.

import { least } from "./columns.js";
import { element, note } from "./dom.js";
import { activityLabel } from "./palette.js";
import { picture } from "./picture.js";
import { correctionForm, correctionList } from "./review.js";
import { bandStart } from "./timeline.js";
import { go, link } from "./view.js";
import { utc, words } from "./words.js";

/** Any other is an override. @type {Record<string, string>} */
const DECIDERS = { network: "Decided by the network.", too_little_data: "" };

/**
 * The label at that very moment, or else the nearest that agrees with the activity event then going on.
 * @param {Folder} folder @param {string} track @param {VesselHistory} history @param {number} moment
 * @param {boolean} isLoose Whether any label of that event will do. One that has an image is then better.
 */
export function labelAt({ overview, source }, track, { labels, events }, moment, isLoose) {
  const all = [...labels.t.keys()];
  if (!isLoose && labels.t.includes(moment)) return labels.t.indexOf(moment);
  const event = events.findLast((e) => e.track_id === track && !e.is_alert && e.start <= moment && moment <= e.until);
  const during = all.filter((i) => event && labels.t[i] >= event.start - 1000 && bandStart(labels, i) <= event.until);
  const agreeing = during.filter((i) => overview.activities[labels.activity[i]] === event?.type);
  const pictured = isLoose ? agreeing.filter((i) => source.pictured?.(track).includes(labels.t[i])) : [];
  return least([pictured, agreeing, during].find((some) => some.length) ?? all, (i) => Math.abs(labels.t[i] - moment));
}

/** The time of the labels around it that say the same. @param {Labels} labels @param {number} label @returns {Period} */
function spellOf(labels, label) {
  /** @param {number} i */
  const carriesOn = (i) => labels.activity[i] === labels.activity[i - 1] && bandStart(labels, i) === labels.t[i - 1];
  let [first, last] = [label, label];
  while (carriesOn(first)) first--;
  while (carriesOn(last + 1)) last++;
  return { since: bandStart(labels, first) + 1000, until: labels.t[last] };
}

/** @param {Folder} folder @param {Vessel} vessel @param {Labels} labels @param {number} label */
async function imageOf(folder, { track_id, mmsi }, labels, label) {
  const t = labels.t[label];
  if (!labels.activity[label]) return note("There were too few reports for the model to be asked.");
  const sheet = await folder.source.picture(track_id, t);
  if (sheet?.times.includes(t)) return picture(folder, sheet, t);
  const nearest = least(sheet?.times ?? [], (other) => Math.abs(other - t));
  if (folder.source.reviews)
    return note("There is no image yet, because the job has not written this part of the track.");
  return note(
    `This report has no image for this label. wakeline serve draws any, and a report with --mmsi ${mmsi} has more. `,
    nearest && link({ t: nearest }, "Go to the nearest that has one."),
  );
}

/** @param {Folder} folder @param {Vessel} vessel @param {Labels} labels @param {number} label @param {Correction[]} corrections */
export async function labelSection(folder, vessel, labels, label, corrections) {
  const activity = folder.overview.activities[labels.activity[label]];
  /** @param {string} id @param {number} by @param {string} text */
  const step = (id, by, text) => {
    const t = labels.t[label + by];
    const onclick = () => go({ t }, false);
    return element("button", { id, ariaLabel: `The ${id} label`, disabled: t === undefined, onclick }, text);
  };
  const decider = labels.decided_by[label];
  const sureness = labels.activity[label] > 0 && ` (${labels.percent[label]} %)`;
  const caption = element(
    "span",
    { id: "label" },
    activityLabel(folder, activity),
    sureness,
    ` at ${utc(labels.t[label])}`,
  );
  return [
    element("div", { className: "steps" }, step("earlier", -1, "‹"), caption, step("later", 1, "›")),
    decider &&
      Object.assign(note(DECIDERS[decider] ?? `The “${words(decider)}” override changed the network's answer.`), {
        id: "decided-by",
      }),
    folder.source.reviews && correctionForm(folder, vessel.mmsi, activity, spellOf(labels, label)),
    corrections.length > 0 && correctionList(folder, corrections),
    await imageOf(folder, vessel, labels, label),
  ];
}
