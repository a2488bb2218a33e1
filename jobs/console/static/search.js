// Finding vessels and ports by what someone typed.

import { counted } from "./words.js";

/** Its words in lower case, less a word that only says what kind of number follows. @param {string} typed */
export function wordsOf(typed) {
  const plain = typed.toLowerCase().replace(/^\s*(mmsi|imo)[\s:#]*(?=\d)/, "");
  return plain.split(/[\s_]+/).filter(Boolean);
}

/** Exact matches come first, then those that start so. @param {Folder} folder @param {string} typed @returns {Matches} */
export function matching({ fleet, ports }, typed) {
  const words = wordsOf(typed);
  const phrase = words.join(" ");
  const [exact, starting, others] = /** @type {Vessel[][]} */ ([[], [], []]);
  for (const vessel of phrase ? fleet : []) {
    const { name, mmsi, imo, call_sign, vessel_id } = vessel;
    const text = `\n${name ?? ""}\n${mmsi}\n${imo ?? ""}\n${call_sign ?? ""}\n${vessel_id ?? ""}\n`.toLowerCase();
    if (!words.every((word) => text.includes(word))) continue;
    const spaced = text.replace(/[ _]+/g, " ");
    (spaced.includes(`\n${phrase}\n`) ? exact : spaced.includes(`\n${phrase}`) ? starting : others).push(vessel);
  }
  exact.sort((a, b) => b.timestamp - a.timestamp);
  /** @param {Port} port */
  const isMeant = (port) =>
    phrase && words.every((word) => `${port.port} ${port.unlocode ?? ""}`.toLowerCase().includes(word));
  return { exact, all: exact.concat(starting, others), ports: ports.filter(isMeant) };
}

/** @param {Folder} folder @param {string} typed */
export function whyNoVessel({ fleet }, typed) {
  if (/^\d+$/.test(wordsOf(typed).join("")))
    return `No vessel here has ${wordsOf(typed).join("")} in its MMSI or IMO number.`;
  const unnamed = fleet.filter((vessel) => !vessel.name).length;
  if (unnamed === fleet.length) return "No vessel in this data has a name. Search by MMSI.";
  return `No vessel here is called “${typed}”.${unnamed ? ` The data gives no name for ${counted(unnamed, "vessel")}.` : ""}`;
}
