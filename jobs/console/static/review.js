// An officer's word: on an alert, and on a label that is wrong.

import { element, note, saveCsv } from "./dom.js";
import { smallTable } from "./table.js";
import { typedTime, utc, words } from "./words.js";

/** @typedef {Parameters<NonNullable<Source["reviews"]>["add"]>[0]} NewMark */

/** @param {Folder} folder @param {(button: string) => NewMark} markOf @param {Child[]} fields */
function form(folder, markOf, ...fields) {
  const failure = element("p", { className: "warning", role: "alert" });
  /** @param {SubmitEvent} submit */
  const onsubmit = async (submit) => {
    submit.preventDefault();
    try {
      await folder.source.reviews?.add(markOf(/** @type {HTMLButtonElement} */ (submit.submitter).value));
      made.classList.remove("in-use");
      await folder.refresh();
    } catch (error) {
      failure.textContent = `Not saved. ${/** @type {Error} */ (error).message}`;
    }
  };
  const made = element("form", { onsubmit, oninput: () => made.classList.add("in-use") }, fields, failure);
  return made;
}

/** @param {string} id @param {string} value */
const noteField = (id, value = "") =>
  element("input", { id, value, maxLength: 2000, placeholder: "Note", ariaLabel: "Note", autocomplete: "off" });

/** @param {Folder} folder @param {VesselEvent} event */
export function verdictForm(folder, { event_id, status, note }) {
  const text = noteField("note", note ?? "");
  const buttons = [
    ["acknowledged", "Acknowledge"],
    ["dismissed", "Dismiss"],
    ...(status === "new" ? [] : [["new", "Reopen"]]),
  ].map(([value, name]) => element("button", { id: value, value, className: value === status ? "primary" : "" }, name));
  // Enter in the note presses the first button, which must not turn a dismissal into an acknowledgement.
  const byEnter = element("button", { hidden: true, value: status === "new" ? "acknowledged" : status });
  return form(folder, (status) => ({ type: "alert", event_id, status, note: text.value }), byEnter, text, buttons);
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
  const made = form(folder, markOf, label, from, to, text, element("button", { id: "correct" }, "Save"));
  const ontoggle = () => made.classList.toggle("in-use", details.open);
  const details = element("details", { ontoggle }, element("summary", { id: "wrong" }, "This label is wrong"), made);
  return details;
}

/** @param {Folder} folder @param {Correction[]} corrections */
export function correctionList(folder, corrections) {
  /** @param {Correction} each */
  const withdraw = (each) =>
    form(folder, () => ({ ...each, type: "label", label: "", note: "" }), element("button", {}, "Withdraw"));
  /** @type {Column<Correction>[]} */
  const columns = [
    { heading: "Period", show: (each) => `${utc(each.start)} to ${utc(each.end)}`, className: "text" },
    { heading: "Really", show: (each) => [words(each.label), each.note && `: ${each.note}`], className: "text" },
    { heading: "", show: withdraw },
  ];
  return [smallTable(columns, corrections), correctionExport(folder)];
}

/** @param {Folder} folder */
export function correctionExport({ source }) {
  const onclick = async () => saveCsv([(await source.reviews?.file()) ?? ""], "corrections.csv");
  return note(element("button", { id: "export", onclick }, "Save all corrections"), " for wakeline train activity");
}
