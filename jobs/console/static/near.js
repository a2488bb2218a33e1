// Who was there: the vessels near a point or in a drawn area, at a moment or in a period.

import { sorted } from "./columns.js";
import { saveRows } from "./csv.js";
import { element, note } from "./dom.js";
import { vesselLink } from "./events.js";
import { isAllTime, periodOf } from "./filters.js";
import { activityLabel } from "./palette.js";
import { shipsOf } from "./scenes.js";
import { smallTable } from "./table.js";
import { go, momentOf } from "./view.js";
import { EARTH_RADIUS_M } from "./whereabouts.js";
import { coordinates, counted, distance, HOUR_MS, lasting, motion, typedPosition, utc, whole } from "./words.js";

export const RADII_M = [100, 250, 500, 1000, 1852, 5000, 10_000, 25_000, 50_000, 100_000, 250_000];
const MOST_LISTED = 200;
const COLUMNS = "mmsi track_id name timestamp lat lon sog cog heading activity unheard_s distance_m first last".split(
  " ",
);

/** `at` holds one position or an area's corners, and a search may be a position too. @param {View} view @returns {Area | undefined} */
export function areaOf(view) {
  const corners = (view.at?.split(";") ?? [view.q ?? ""]).flatMap((text) => typedPosition(text) ?? []);
  if (corners.length > 2) return { corners, radius_m: 0 };
  return corners.length === 1 ? { corners, radius_m: Number(view.within) > 0 ? Number(view.within) : 1852 } : undefined;
}

/** @param {Area} area @returns {Position[]} */
function outlineOf({ corners, radius_m }) {
  if (corners.length > 1) return corners;
  const [{ lat, lon }, degrees] = [corners[0], ((radius_m / EARTH_RADIUS_M) * 180) / Math.PI];
  return Array.from({ length: 72 }, (_, i) => {
    const north = Math.max(-89, Math.min(89, lat + degrees * Math.cos((i * Math.PI) / 36)));
    return { lat: north, lon: lon + (degrees * Math.sin((i * Math.PI) / 36)) / Math.cos((north * Math.PI) / 180) };
  });
}

/** @param {string} id @param {string} ariaLabel @param {(string | number)[][]} choices Values and their words. @param {string | number} chosen */
function menu(id, ariaLabel, choices, chosen) {
  const options = choices.map(([value, text]) => element("option", { value, selected: value === chosen }, text));
  const made = element("select", { id, ariaLabel, onchange: () => go({ [id]: made.value }, false) }, options);
  return made;
}

/** @param {Folder} folder @param {View} view @param {Area} area @returns {Promise<Subject>} */
export async function nearPage(folder, view, area) {
  const [filtered, isCircle, t] = [periodOf(view), area.corners.length === 1, momentOf(view) ?? folder.newest];
  const spans = [
    ["moment", `At ${utc(t)}`],
    ["1", "Within 1 h of then"],
    ["12", "Within 12 h of then"],
    ["period", isAllTime(filtered) ? "At any time" : "In the chosen period"],
  ];
  const usual = momentOf(view) === null && !isAllTime(filtered) ? "period" : "moment";
  const when = spans.find(([value]) => value === view.when)?.[0] ?? usual;
  const aside = (Number(when) || 0) * HOUR_MS;
  const period = when === "period" ? filtered : { since: t - aside, until: t + aside };
  const found = shipsOf(folder, period.since > period.until ? [] : await folder.source.there(period, area));
  const ships = sorted(found, (ship) => ship.distance_m ?? ship.first);

  /** @type {(Column<Vessel & Sighting> | false)[]} */
  const columns = [
    { heading: "Vessel", show: (ship) => vesselLink(ship, ship.timestamp), className: "text" },
    isCircle && {
      heading: when === "moment" ? "Distance" : "Nearest",
      show: (ship) => distance(ship.distance_m ?? 0),
      className: "number",
    },
    when !== "moment" && {
      heading: isCircle ? "Time" : "First, last",
      show: (ship) => (isCircle ? utc(ship.timestamp) : [utc(ship.first), element("br", {}), utc(ship.last)]),
    },
    {
      heading: "Then",
      show: (ship) => [
        activityLabel(folder, ship.activity),
        note(motion(ship), ship.unheard_s >= 180 && ` · silent for ${lasting(ship.unheard_s * 1000)}`),
      ],
      className: "text",
    },
  ];
  const radii = [...new Set([...RADII_M, area.radius_m])]
    .sort((a, b) => a - b)
    .map((m) => [m, `Within ${distance(m)}`]);
  const onclick = () => saveRows(COLUMNS, [ships], "who-was-there.csv");
  const content = [
    element("h2", {}, "Who was here"),
    note(isCircle ? coordinates(area.corners[0]) : "In the drawn area"),
    element(
      "div",
      { className: "steps" },
      isCircle && menu("within", "How near", radii, area.radius_m),
      menu("when", "When", spans, when),
    ),
    element(
      "div",
      { className: "steps" },
      element("b", { id: "there-count" }, counted(ships.length, "vessel")),
      element("button", { id: "save-there", onclick }, "Save as CSV"),
    ),
    element(
      "div",
      { id: "there" },
      smallTable(
        columns.filter((column) => column !== false),
        ships.slice(0, MOST_LISTED),
      ),
    ),
    ships.length > MOST_LISTED && note(`The CSV has the other ${whole(ships.length - MOST_LISTED)} too.`),
    !ships.length &&
      when === "moment" &&
      note("Choose another time with the slider under the map, or a longer period above."),
    folder.feed.days_left > 0 && note("Earlier days are still being read, so this list may grow."),
  ];
  return { content, outline: outlineOf(area), frame: outlineOf(area) };
}
