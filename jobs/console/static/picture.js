// The model's image for a label, with its key, scales and axes.

import { drawing, element, facts, note } from "./dom.js";
import { swatch } from "./palette.js";
import { lasting, tenths, whole } from "./words.js";

const [WIDTH, LEFT, ROW] = [360, 88, 12];
const ROWS = "Each row shows one measure against time, up to the label on the right. Darker is more.";

/** @param {number} metres */
const across = (metres) => `${metres < 1000 ? `${whole(metres)} m` : `${tenths(metres / 1000)} km`} across`;

/** @param {HTMLImageElement} sheet @param {number} left @param {number} top @param {number} width @param {number} height */
function cut(sheet, left, top, width, height) {
  const canvas = element("canvas", { width, height });
  canvas.getContext("2d")?.drawImage(sheet, left, top, width, height, 0, 0, width, height);
  return canvas;
}

/** @param {Chart["key"]} key */
function speedKey({ speed_colours, speed_step_kn }) {
  const steps = speed_colours.map((rgb, step) =>
    element("span", {}, swatch(`rgb(${rgb})`), step * speed_step_kn, step === speed_colours.length - 1 && "+"),
  );
  return element("p", { id: "speed-key", className: "soft" }, "Knots from", steps);
}

/** Its columns are narrower in time towards the label, so the ticks are uneven. @param {HTMLCanvasElement} cells @param {Chart["key"]} key @param {number} hours */
function strip(cells, { rows, column_edges: edges }, hours) {
  const [width, height] = [WIDTH - LEFT - 12, rows.length * ROW];
  const ticks = [1, 0.5, 0.25, 1 / 16, 0].map((share) => {
    const after = Math.max(
      1,
      edges.findIndex((edge) => edge >= share),
    );
    const columns = after - (edges[after] - share) / (edges[after] - edges[after - 1]);
    const x = LEFT + width * (1 - columns / (edges.length - 1));
    return [
      drawing("path", { d: `M${x} ${height}v4`, stroke: "currentColor" }),
      drawing("text", { x, y: height + 14, class: "middle" }, share ? `−${lasting(share * hours * 3600e3)}` : "label"),
    ];
  });
  return drawing(
    "svg",
    { id: "strip", viewBox: `0 0 ${WIDTH} ${height + 18}` },
    drawing("image", { href: cells.toDataURL(), x: LEFT, width, height, preserveAspectRatio: "none" }),
    drawing("rect", { x: LEFT, width, height, class: "rule" }),
    rows.map(([name], row) => drawing("text", { x: LEFT - 4, y: row * ROW + 9, class: "end" }, name)),
    ticks,
  );
}

/** @param {Folder} folder @param {Sheet} sheet @param {number} t */
export async function picture({ chart: { key }, overview: { window_h } }, sheet, t) {
  const image = element("img", { src: `data:image/png;base64,${sheet.png}` });
  await image.decode();
  const [place, height, side] = [sheet.times.indexOf(t), image.naturalHeight / sheet.times.length, key.map_px];
  const [top, [whole_m, closeUp_m]] = [place * height, sheet.sides_m[place]];
  /** @param {HTMLCanvasElement} canvas @param {string} caption */
  const figure = (canvas, caption) =>
    element("figure", {}, canvas, element("figcaption", { className: "soft" }, caption));
  const parts = sheet.is_paper
    ? [
        figure(cut(image, 0, top, height, height), `${window_h} h, stretched to its box: at most ${across(whole_m)}.`),
        speedKey(key),
      ]
    : [
        figure(cut(image, 0, top, side, side), `${window_h} h, ${across(whole_m)}. North is up, and older is paler.`),
        figure(cut(image, side, top, side, side), `The last ${window_h * key.close_up_share} h, ${across(closeUp_m)}.`),
        speedKey(key),
        strip(cut(image, 0, top + side, key.column_edges.length - 1, key.rows.length), key, window_h),
        element(
          "details",
          { id: "row-key" },
          element("summary", {}, "What the rows mean"),
          note(ROWS),
          facts(key.rows),
        ),
      ];
  const origin = "Drawn again from the compressed track, so GPS jitter that the model saw is gone.";
  return element("div", { id: "picture" }, parts, note(origin));
}
