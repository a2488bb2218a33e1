// The layers that shade the sea by the cell. Only one is shown at a time.

import { feature, square } from "./shapes.js";
import { counted, tenths, whole } from "./words.js";

/** Fewer passages say nothing about how well a cell is heard. */
const FEWEST_PASSAGES = 5;

/**
 * @typedef {object} CellLayer
 * @property {string} title
 * @property {string} unit
 * @property {[number, string][]} shades A value, and the colour from there on.
 * @property {(source: Source, period: Period) => Promise<Cell[]>} load
 * @property {(sum: Required<Cell>) => Maybe<number>} value
 * @property {(sum: Required<Cell>) => string} tip
 */

/** @param {number[]} values @param {string} colours @returns {[number, string][]} */
const shades = (values, colours) => colours.split(" ").map((colour, i) => [values[i], colour]);

/** @type {Record<string, CellLayer>} */
export const CELL_LAYERS = {
  effort: {
    title: "Fishing effort",
    unit: "Hours a cell",
    shades: shades([0, 1, 5, 25, 125], "#fdd9a0 #fba55c #e8602c #a52a14 #4d1208"),
    load: (source, period) => source.effort(period),
    value: ({ hours }) => hours,
    tip: ({ hours }) => `${tenths(hours)} fishing hours`,
  },
  density: {
    title: "Traffic density",
    unit: "Passages a cell",
    shades: shades([0, 5, 25, 125, 625], "#dadaeb #bcbddc #8c86c0 #6a51a3 #3f007d"),
    load: (source) => source.usual(),
    value: ({ passages }) => passages || null,
    tip: ({ passages }) => counted(passages, "passage"),
  },
  reception: {
    title: "Reception",
    unit: "% that fell silent",
    shades: shades([0, 1, 5, 20, 50], "#c7e9c0 #fee391 #fe9929 #cc4c02 #662506"),
    load: (source) => source.usual(),
    value: ({ passages, silences }) => (passages >= FEWEST_PASSAGES ? (100 * silences) / passages : null),
    tip: ({ passages, silences }) => `${whole(silences)} of ${counted(passages, "passing vessel")} fell silent`,
  },
};

/** @param {CellLayer} layer @param {Cell[]} parts @param {number} side In degrees. */
export function cellsOf(layer, parts, side) {
  /** @type {Map<string, Required<Cell>>} */
  const sums = new Map();
  for (const part of parts) {
    const [lat, lon] = [part.lat, part.lon].map((degrees) => Math.floor(degrees / side) * side);
    const sum = sums.get(`${lat} ${lon}`) ?? { lat, lon, hours: 0, passages: 0, silences: 0 };
    for (const name of /** @type {const} */ (["hours", "passages", "silences"])) sum[name] += part[name] ?? 0;
    sums.set(`${lat} ${lon}`, sum);
  }
  return [...sums.values()].flatMap((sum) => {
    const value = layer.value(sum);
    const colour = layer.shades.findLast(([least]) => value !== null && value >= least)?.[1];
    const tip = `${layer.tip(sum)} in this ${side}° cell`;
    return colour ? feature({ type: "Polygon", coordinates: square(sum.lon, sum.lat, side) }, { colour, tip }) : [];
  });
}
