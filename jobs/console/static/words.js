// Numbers, times and names in words, and times from what people type.

export const HOUR_MS = 3600e3;
export const DAY_MS = 24 * HOUR_MS;

/** @param {Maybe<number>} ms */
export const utc = (ms, length = 16) =>
  ms === null ? "" : new Date(ms).toISOString().slice(0, length).replace("T", " ");
/** @param {number} value */
export const whole = (value) => Math.round(value).toLocaleString("en-US");
/** @param {Maybe<number>} value */
export const tenths = (value) => (value === null ? "" : value >= 1000 ? whole(value) : value.toFixed(1));
/** @param {Maybe<number>} metres */
export const miles = (metres) => (metres === null ? "" : tenths(metres / 1852));
/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
/** @param {Maybe<string>} name */
export const words = (name) =>
  name ? name[0].toUpperCase() + name.slice(1).replaceAll("_", " ").replace("mmsi", "MMSI") : "";
/** @param {{name: Maybe<string>, mmsi: Maybe<string>}} vessel */
export const titleOf = (vessel) => vessel.name || `MMSI ${vessel.mmsi}`;

/** What to sort by: those without a name follow, by MMSI. @param {{name: Maybe<string>, mmsi: string}} vessel */
export const nameOrder = (vessel) => vessel.name ?? `~${vessel.mmsi.padStart(19, "0")}`;
/** @param {number} metres */
export const distance = (metres) => (metres < 2000 ? `${whole(metres)} m` : `${tenths(metres / 1000)} km`);
/** @param {Maybe<number>} angle */
export const degrees = (angle) => (angle === null ? "" : `${String(Math.round(angle) % 360).padStart(3, "0")}°`);
/** Where its bow points or, if it does not say, where it is going. @param {Vessel} ship */
export const headingOf = (ship) => ship.heading ?? ((ship.sog ?? 0) > 0.5 ? ship.cog : null);
/** @param {Vessel} ship */
export const motion = (ship) =>
  [ship.sog !== null && `${tenths(ship.sog)} kn`, degrees(headingOf(ship))].filter(Boolean).join(", ");

/** @param {number} ms */
export function lasting(ms) {
  if (ms < 90e3) return `${Math.max(0, Math.round(ms / 1000))} s`;
  if (ms < 90 * 60e3) return `${Math.round(ms / 60e3)} min`;
  return ms < 2 * DAY_MS ? `${tenths(ms / HOUR_MS)} h` : counted(Math.round(ms / DAY_MS), "day");
}

/** Degrees and minutes, as on a chart. @param {Position} position */
export function coordinates({ lat, lon }) {
  /** @param {number} angle @param {string} signs */
  const part = (angle, signs) => {
    const hundredths = Math.round(Math.abs(angle) * 6000);
    const minutes = ((hundredths % 6000) / 100).toFixed(2).padStart(5, "0");
    return `${Math.floor(hundredths / 6000)}°${minutes}′${signs[angle < 0 ? 1 : 0]}`;
  };
  return `${part(lat, "NS")} ${part(lon, "EW")}`;
}

const NUMBER = String.raw`\d+(?:\.\d+)?`;
const ANGLE = String.raw`([-+−]?${NUMBER})(?:[°\s]+(${NUMBER})(?:['′\s]+(${NUMBER}))??)??[°'"′″]?`;
const POSITION = new RegExp(String.raw`^${ANGLE}(?:\s*([NS])[\s,;]*|\s*[,;]\s*|\s+)${ANGLE}\s*([EW])?$`, "i");

/** In degrees, or as a chart has it. jobs/commands/near.py reads the same. @param {string} text @returns {Position | undefined} */
export function typedPosition(text) {
  const parts = text.length < 100 && /[.,NS]/i.test(text) && POSITION.exec(text.trim());
  if (!parts || ((parts[2] || parts[6]) && !(parts[4] && parts[8]))) return undefined;
  const [lat, lon] = [parts.slice(1, 5), parts.slice(5)].map(([first, minutes = 0, seconds = 0, hemisphere = ""]) => {
    const size = Number(first.replace(/^\D/, "")) + Number(minutes) / 60 + Number(seconds) / 3600;
    return /^[-−]/.test(first) || /[SW]/i.test(hemisphere) ? -size : size;
  });
  return Math.abs(lat) <= 90 && Math.abs(lon) <= 180 ? { lat, lon } : undefined;
}

/** NaN if it is no time. A date alone is that day's start, or as an end, the whole day. @param {string} text */
export function typedTime(text, isEnd = false) {
  const parts = /^(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:[T ]+(\d\d?)(?::(\d\d)(?::(\d\d))?)?)? *(?:Z|UTC)?$/i.exec(
    text.trim(),
  );
  if (!parts) return Number.NaN;
  const [year, month, day, hour, minute, second] = parts.slice(1).map((part) => Number(part ?? 0));
  const date = new Date(Date.UTC(year, month - 1, day));
  if (date.getUTCMonth() !== month - 1 || hour > 24 || minute > 59 || second > 59) return Number.NaN;
  return date.getTime() + (parts[4] === undefined && isEnd ? DAY_MS : ((hour * 60 + minute) * 60 + second) * 1000);
}
