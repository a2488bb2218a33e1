// The header, and the sums beside the map.

const note = (...text) => element("p", { className: "soft" }, ...text);
const section = (heading, ...content) => element("section", {}, element("h3", {}, heading), ...content);
const sum = (pairs) => pairs.reduce((total, [, value]) => total + value, 0);

function showHeader(data) {
  const { summary, totals } = data;
  let [first, last] = [Infinity, -Infinity];
  for (const time of data.line.t) [first, last] = [Math.min(first, time), Math.max(last, time)];
  document.title = `Wakeline report: ${data.title}`;
  byId("title").textContent = data.title;
  byId("simulated").hidden = !summary.simulated;
  byId("period").textContent = first <= last ? `${utc(first)} to ${utc(last)} UTC` : "No tracks";
  const counts = [
    ["Vessels", data.vesselCount],
    ["Reports", data.selection ? null : summary.reports_accepted],
    ["Events", data.eventCount],
    ["Alerts", sum(totals.alertCounts)],
  ];
  for (const [name, count] of counts.filter(([, count]) => count !== null)) {
    byId("counts").append(element("div", {}, element("dt", {}, name), element("dd", {}, whole(count))));
  }
  const leftOut = [
    data.selection && `Only ${data.selection}. Rejects are those of the whole run.`,
    data.shownCount < data.vesselCount &&
      `To open quickly, the map and the table leave out ${counted(data.vesselCount - data.shownCount, "vessel")} and ` +
        `${counted(data.eventCount - data.events.length, "event")}. Vessels with alerts were taken first, and the sums ` +
        "cover all. To see others, run wakeline report with --mmsi, --since or --until.",
  ].filter(Boolean);
  Object.assign(byId("left-out"), { hidden: !leftOut.length, textContent: leftOut.join(" ") });
}

function bars(pairs, label, colour, shown) {
  if (!pairs.length) return note("None.");
  const largest = Math.max(...pairs.map(([, value]) => value));
  const row = ([key, value]) => [
    label(key),
    element("div", { className: "bar", style: `width: ${(100 * value) / largest}%; background: ${colour(key)}` }),
    element("span", { className: "number" }, shown(value)),
  ];
  return element("div", { className: "bars" }, pairs.flatMap(row));
}

function fishingTable({ gearHours, zoneHours }) {
  if (!gearHours.length) return note("None.");
  const row = (tag, name, hours) =>
    element("tr", {}, element(tag, {}, name), element(tag, { className: "number" }, tenths(hours)));
  const place = ([name, pairs]) =>
    element(
      "tbody",
      {},
      row("th", name, sum(pairs)),
      pairs.map(([gear, hours]) => row("td", words(gear), hours)),
    );
  return element("table", { id: "fishing" }, [["All waters", gearHours], ...zoneHours].map(place));
}

function showOverview(data, showType) {
  const { totals, summary } = data;
  const typeButton = (type) =>
    element("button", { className: "link", onclick: () => showType(type) }, typeLabel(data, type));
  const plain = (name) => element("span", {}, words(name));
  byId("overview").append(
    element("h2", {}, "Overview"),
    note("Click a track, an alert or an event to see its vessel."),
    section(
      "Alerts",
      bars(totals.alertCounts, typeButton, () => "#566672", whole),
      totals.explainedCount > 0 &&
        note(`Left out: ${counted(totals.explainedCount, "alert")} with an innocent explanation (severity info).`),
    ),
    section(
      "Hours by activity",
      bars(totals.activityHours, typeButton, (type) => typeColour(data, type), tenths),
    ),
    section("Fishing hours by zone and gear", fishingTable(totals), !data.zones && note("The run had no zones.")),
    section(
      "Rejected input, by reason",
      Object.assign(
        bars(totals.rejected, plain, () => UNKNOWN_COLOUR, whole),
        { id: "rejected" },
      ),
      summary.reports_read !== null &&
        note(`${whole(sum(totals.rejected))} of ${whole(summary.reports_read)} reports read.`),
    ),
    section(
      "About",
      note(
        data.model
          ? `Activities and gear are inferred from motion, and can be wrong. Model: ${data.model}.`
          : "The folder has no activity labels.",
      ),
      !data.pictures.all &&
        note("To stay small, the report has the model's image for only some labels of each vessel."),
    ),
  );
}
