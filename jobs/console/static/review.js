// An officer's word: on an alert, and on a label that is wrong.

import { element, note, saveCsv } from "./dom.js";
import { smallTable } from "./table.js";
import { typedTime, utc, words } from "./words.js";

/** What has been typed into each form and not yet saved, by field. The panel is drawn anew at every step. @type {Map<string, Record<string, string>>} */
const drafts = new Map();

/** @param {Folder} folder @param {string} name What it is about. @param {(button: string) => NewMark} markOf @param {Child[]} fields */
function form(folder, name, markOf, ...fields) {
  const failure = element("p", { className: "warning", role: "alert" });
  /** @param {SubmitEvent} submit */
  const onsubmit = async (submit) => {
    submit.preventDefault();
    try {
      await folder.source.reviews?.add(markOf(/** @type {HTMLButtonElement} */ (submit.submitter).value));
      drafts.delete(name);
      made.classList.add("saved");
      await folder.refresh();
    } catch (error) {
      failure.textContent = `Not saved. ${/** @type {Error} */ (error).message}`;
    }
  };
  /** @param {{target: HTMLInputElement}} input */
  const oninput = ({ target }) => drafts.set(name, { ...drafts.get(name), [target.id]: target.value });
  const made = element("form", { onsubmit, oninput }, fields, failure);
  for (const [id, value] of Object.entries(drafts.get(name) ?? {}))
    Object.assign(made.querySelector(`#${id}`) ?? {}, { value });
  return made;
}

/** @param {string} id */
const noteField = (id) =>
  element("input", { id, maxLength: 2000, placeholder: "Note", ariaLabel: "Note", autocomplete: "off" });

/** How many verdicts on each alert had been shown when a note was begun. @type {Map<string, number>} */
const shownBefore = new Map();

/** @param {Folder} folder @param {VesselEvent} event @param {Verdict[]} said */
export function verdictForm(folder, { event_id, status }, said) {
  if (!drafts.has(event_id)) shownBefore.set(event_id, said.length);
  const [text, seen] = [noteField("note"), shownBefore.get(event_id) ?? 0];
  const buttons = [
    ["acknowledged", "Acknowledge"],
    ["dismissed", "Dismiss"],
    ...(status === "new" ? [] : [["new", "Reopen"]]),
  ].map(([value, name]) => element("button", { id: value, value, className: value === status ? "primary" : "" }, name));
  // Enter in the note presses the first button, which must not turn a dismissal into an acknowledgement.
  const byEnter = element("button", { hidden: true, value: status === "new" ? "acknowledged" : status });
  const history = said.map((each) =>
    element("li", {}, `${words(each.status)}, ${utc(each.reviewed)}`, each.note && `: ${each.note}`),
  );
  const isClash = (said.at(-1)?.seen ?? Infinity) < said.length - 1;
  return [
    element("ul", { id: "verdicts", className: "choices" }, history),
    isClash &&
      element(
        "p",
        { className: "warning", role: "alert" },
        "Two people reviewed this at the same time. Both notes are kept, and the later status holds.",
      ),
    form(
      folder,
      event_id,
      (status) => ({ type: "alert", event_id, status, note: text.value, seen }),
      byEnter,
      text,
      buttons,
    ),
  ];
}

/** @param {Folder} folder @param {string} mmsi @param {string} wrong The label. @param {Period} period Where it holds. */
export function correctionForm(folder, mmsi, wrong, period) {
  const choices = folder.overview.activities.slice(1).filter((activity) => activity !== wrong);
  if (wrong === "fishing") choices.push("not_fishing");
  const options = ["", ...choices].map((value) => element("option", { value }, words(value) || "It really was…"));
  const label = element("select", { id: "really", required: true, ariaLabel: "It really was" }, options);
  const from = element("input", { id: "wrong-from", value: utc(period.since, 19), ariaLabel: "From (UTC)" });
  const to = element("input", { id: "wrong-to", value: utc(period.until, 19), ariaLabel: "To (UTC)" });
  const text = noteField("wrong-note");
  /** @returns {NewMark} */
  const markOf = () => {
    const [start, end] = [typedTime(from.value), typedTime(to.value, true)];
    if (!(start <= end)) throw new Error("Give two times such as 2024-03-05 14:30, the earlier first.");
    return { type: "label", mmsi, start, end, label: label.value, note: text.value };
  };
  const made = form(folder, mmsi, markOf, label, from, to, text, element("button", { id: "correct" }, "Save"));
  const onclick = () => (details.open ? drafts.delete(mmsi) : drafts.set(mmsi, {}));
  const summary = element("summary", { id: "wrong", onclick }, "This label is wrong");
  const details = element("details", { open: drafts.has(mmsi) }, summary, made);
  return details;
}

/** @param {Folder} folder @param {Correction[]} corrections */
export function correctionList(folder, corrections) {
  /** @param {Correction} each */
  const withdraw = ({ id }) => form(folder, id, () => ({ type: "withdrawal", id }), element("button", {}, "Withdraw"));
  /** @type {Column<Correction>[]} */
  const columns = [
    { heading: "Saved correction", show: (each) => `${utc(each.start)} to ${utc(each.end)}`, className: "text" },
    { heading: "Really", show: (each) => [words(each.label), each.note && `: ${each.note}`], className: "text" },
    { heading: "", show: withdraw },
  ];
  return element("div", { id: "corrections" }, smallTable(columns, corrections), correctionExport(folder));
}

/** @param {Folder} folder */
export function correctionExport({ source }) {
  const onclick = async () => saveCsv([(await source.reviews?.file()) ?? ""], "corrections.csv");
  return note(element("button", { id: "export", onclick }, "Save all corrections"), " for wakeline train activity");
}
