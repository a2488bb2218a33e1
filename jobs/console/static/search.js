// Finding vessels and ports by what someone typed.

import { counted, typedPosition } from "./words.js";

/** Its words in lower case, less a word that only says what kind of number follows. @param {string} typed */
export function wordsOf(typed) {
  if (typedPosition(typed)) return [];
  const plain = typed.toLowerCase().replace(/^\s*(mmsi|imo)[\s:#]*(?=\d)/, "");
  return plain.split(/[\s_]+/).filter(Boolean);
}

/** Exact matches come first, then those that start so. @param {Folder} folder @param {string} typed @returns {Matches} */
export function matching({ fleet, ports: allPorts }, typed) {
  const words = wordsOf(typed);
  const phrase = words.join(" ");
  /** @param {string} text */
  const hasAll = (text) => words.every((word) => text.includes(word));
  const [same, containing, starting, others] = /** @type {Vessel[][]} */ ([[], [], [], []]);
  for (const vessel of phrase ? fleet : []) {
    const { name, mmsi, imo, call_sign, vessel_id } = vessel;
    const text =
      `${name ?? ""}\n${mmsi}\n${mmsi.padStart(9, "0")}\n${imo ?? ""}\n${call_sign ?? ""}\n${vessel_id ?? ""}`.toLowerCase();
    if (!hasAll(text)) continue;
    // The 2 of "tanker 2" is no part of an MMSI. A whole number may go with a name.
    const fields = text.replace(/[ _]+/g, " ").split("\n");
    if (!fields.some((field) => words.every((word) => field.includes(word) || fields.includes(word)))) continue;
    if (fields.includes(phrase)) same.push(vessel);
    else if (words.length > 1 && ` ${fields[0]} `.includes(` ${phrase} `)) containing.push(vessel);
    else (fields.some((field) => field.startsWith(phrase)) ? starting : others).push(vessel);
  }
  same.sort((a, b) => b.timestamp - a.timestamp);
  const ports = phrase ? allPorts.filter((port) => hasAll(`${port.port} ${port.unlocode ?? ""}`.toLowerCase())) : [];
  const exact = same.length || ports.length ? same : containing;
  return { exact, all: same.concat(containing, starting, others), ports };
}

/** @param {Folder} folder @param {string} typed */
export function whyNoVessel({ fleet }, typed) {
  if (/^\d+$/.test(wordsOf(typed).join("")))
    return `No vessel here has ${wordsOf(typed).join("")} in its MMSI or IMO number.`;
  const unnamed = fleet.filter((vessel) => !vessel.name).length;
  if (unnamed === fleet.length) return "No vessel in this data has a name. Search by MMSI.";
  return `No vessel here is called “${typed}”.${unnamed ? ` The data gives no name for ${counted(unnamed, "vessel")}.` : ""}`;
}
