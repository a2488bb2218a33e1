// One vessel against time: events, labels, alerts and speed.

const CHART = { width: 344, left: 42, events: 2, labels: 20, alerts: 43, top: 62, bottom: 142, height: 158 };
const PAUSE_MS = HOUR_MS;
const TICK_HOURS = [1 / 60, 1 / 12, 0.25, 0.5, 1, 2, 3, 6, 12, 24, 48, 96, 168, 336, 720, 2160, 8760];

function svg(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children.flat());
  return made;
}

/** Returns the chart, and a function that moves its cursor. A click calls `pick` with the time. */
function timeline(data, vessel, pick) {
  const { line, labels } = data;
  const [vertices, labelled] = [range(...vessel.line), range(...vessel.labels)];
  const times = vertices.length
    ? [line.t[vertices[0]], line.t[vertices.at(-1)]]
    : [vessel.events[0].start, vessel.events.at(-1).until];
  const [first, span] = [times[0], Math.max(times[1] - times[0], 60e3)];
  const plotWidth = CHART.width - CHART.left - 4;
  const x = (time) => CHART.left + plotWidth * Math.max(0, Math.min(1, (time - first) / span));
  const fastest = vertices.reduce((most, i) => Math.max(most, line.knots[i], line.meanKnots[i]), 0);
  const topKnots = Math.max(2, 2 * Math.ceil(fastest / 2));
  const y = (knots) => CHART.bottom - ((CHART.bottom - CHART.top) * knots) / topKnots;

  const text = (left, top, anchor, content) => svg("text", { x: left, y: top, "text-anchor": anchor }, content);
  const band = (from, to, top, height, fill, title) =>
    svg(
      "rect",
      { x: x(from), y: top, width: Math.max(x(to) - x(from), 0.8), height, fill, "shape-rendering": "crispEdges" },
      svg("title", {}, title),
    );
  const rows = [
    ["Events", CHART.events],
    ["Labels", CHART.labels],
    ["Alerts", CHART.alerts - 5],
  ].flatMap(([name, top]) => [
    text(CHART.left - 5, top + 11, "end", name),
    band(first, first + span, top, 14, "#f3f6f8", ""),
  ]);
  const eventBands = vessel.events
    .filter((event) => event.isAlert || event.vessel === vessel)
    .map((event) => {
      const title = `${words(event.type)}, ${utc(event.start)} to ${utc(event.until)}`;
      if (!event.isAlert) return band(event.start, event.until, CHART.events, 14, typeColour(data, event.type), title);
      const alert = band(event.start, event.until, CHART.alerts - 2, 8, ALERT_COLOUR, title);
      alert.setAttribute("stroke", "#222");
      return alert;
    });
  const afterPause = (i) => !line.joined[i] || (line.meanKnots[i] === null && line.t[i] - line.t[i - 1] > PAUSE_MS);
  const resumed = vertices.filter(afterPause).map((i) => line.t[i]);
  const labelBands = labelled.map((i, index) => {
    const from = Math.max(index ? labels.t[i - 1] : first, resumed.findLast((time) => time <= labels.t[i]) ?? first);
    return band(
      from,
      labels.t[i],
      CHART.labels,
      14,
      colourOf(labels.activity[i]),
      words(data.activities[labels.activity[i]]),
    );
  });

  // Between two vertices the track has only the mean speed of the reports that it dropped.
  const path = vertices
    .filter((i) => line.knots[i] !== null)
    .map((i, index) => {
      const [mean, point] = [line.meanKnots[i], `${x(line.t[i])},${y(line.knots[i])}`];
      if (!index || afterPause(i)) return `M${point}h0`;
      return mean === null ? `L${point}` : `V${y(mean)}H${x(line.t[i])}L${point}`;
    });
  const grid = [0, topKnots / 2, topKnots].flatMap((knots) => [
    svg("path", { d: `M${CHART.left},${y(knots)}h${plotWidth}`, stroke: "#e4e9ed" }),
    text(CHART.left - 5, y(knots) + 3, "end", `${knots} kn`),
  ]);
  const tickMs = HOUR_MS * (TICK_HOURS.find((hours) => span / HOUR_MS / hours <= 6) ?? 87600);
  const ticks = range(Math.ceil(first / tickMs), Math.floor((first + span) / tickMs) + 1).flatMap((count) => {
    const time = Math.round(count * tickMs);
    const shown = time % (24 * HOUR_MS) ? utc(time).slice(11) : utc(time).slice(5, 10);
    const rule = svg("path", { d: `M${x(time)},${CHART.top}V${CHART.bottom + 3}`, stroke: "#e4e9ed" });
    return [rule, text(Math.min(x(time), CHART.width - 14), CHART.height - 2, "middle", shown)];
  });
  const speed = svg("path", {
    id: "speed",
    d: path.join(""),
    fill: "none",
    stroke: "#12304a",
    "stroke-width": 1.1,
    "stroke-linecap": "round",
    "stroke-linejoin": "round",
  });
  const cursor = svg("path", { stroke: "#000", "stroke-dasharray": "2 2" });

  const frame = {
    id: "timeline",
    viewBox: `0 0 ${CHART.width} ${CHART.height}`,
    role: "img",
    "aria-label": "Activity and speed over time",
  };
  const chart = svg("svg", frame, rows, svg("g", {}, eventBands), svg("g", {}, labelBands), grid, ticks, speed, cursor);
  chart.onclick = ({ clientX }) => {
    const box = chart.getBoundingClientRect();
    pick(first + (span * (((clientX - box.left) * CHART.width) / box.width - CHART.left)) / plotWidth);
  };
  return [chart, (time) => cursor.setAttribute("d", `M${x(time)},0V${CHART.bottom}`)];
}
