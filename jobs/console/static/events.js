// The table of events, its filters, and its CSV.

const PAGE_ROWS = 100;
const ALL_ALERTS = "*alerts";
const SEVERITIES = { high: 1, low: 2 };
const OPTIONAL = ["Vessel", "Severity", "Place"];
const STATUSES = { 0: "under way", 1: "at anchor", 5: "moored", 6: "aground", 7: "fishing", 8: "sailing" };

function detailsOf(event) {
  const other = event.other_name ?? event.other?.title ?? `MMSI ${event.other_mmsi}`;
  return [
    event.zone,
    event.gear && words(event.gear),
    event.type === "encounter" && `With ${other}`,
    event.type === "shared_mmsi" && `Also track ${event.other_track_id}`,
    event.separation_m !== null && `${whole(event.separation_m)} m apart`,
    event.previous_activity && `Was ${event.previous_activity}`,
    event.nav_status !== null && `Status says ${STATUSES[event.nav_status] ?? event.nav_status}`,
    !event.is_closed && "Still open",
    event.reason,
  ]
    .filter(Boolean)
    .join(" · ");
}

const hoursOf = (event) => (event.until - event.start) / HOUR_MS;

// Heading, the value that sorts, how it is shown, and the class of its cells.
const eventColumns = (data) => [
  ["Start (UTC)", (event) => event.start, utc],
  ["Type", (event) => event.type, (type) => typeLabel(data, type)],
  ["Severity", (event) => SEVERITIES[event.severity] ?? null, (rank) => rank && words(Object.keys(SEVERITIES)[rank - 1])],
  ["Vessel", (event) => event.name ?? event.vessel.name, (name) => name],
  ["MMSI", (event) => Number(event.mmsi), String],
  ["Hours", hoursOf, tenths, "number"],
  [
    "Distance (nm)",
    (event) => event.distance_m,
    (metres) => metres !== null && tenths(metres / NAUTICAL_MILE_M),
    "number",
  ],
  ["Speed (kn)", (event) => event.mean_speed_kn, tenths, "number"],
  ["Place", (event) => event.place, (place) => place],
  ["Details", detailsOf, String],
];

class EventTable {
  constructor(data, choose, filtered) {
    Object.assign(this, { data, choose, filtered, columns: eventColumns(data), sortedBy: 0, descending: true });
    // Names are optional in AIS archives, and older results lack the other two. Blanks would only take room.
    const isBlank = ([heading, value]) => OPTIONAL.includes(heading) && !data.events.some(value);
    this.columns = this.columns.filter((column) => !isBlank(column));
    const present = new Set(data.events.map((event) => event.type));
    const group = (label, types) =>
      element(
        "optgroup",
        { label },
        types.filter((type) => present.has(type)).map((type) => new Option(words(type), type)),
      );
    byId("type").append(
      new Option("All events", ""),
      new Option("All alerts", ALL_ALERTS),
      group("Alerts", data.alerts),
      group("Activities", data.activities),
    );

    let pending;
    const soon = () => (clearTimeout(pending), (pending = setTimeout(() => this.apply(), 150)));
    Object.assign(byId("filters"), { oninput: soon, onreset: soon, onsubmit: (e) => e.preventDefault() });
    byId("previous").onclick = () => this.showPage(this.page - 1);
    byId("next").onclick = () => this.showPage(this.page + 1);
    byId("save").onclick = () => this.save();
  }

  set(id, value) {
    byId(id).value = value;
    this.apply();
  }

  apply() {
    const [search, vessel] = ["search", "vessel"].map((id) => byId(id).value.trim().toLowerCase());
    const time = (id, unset) => (byId(id).value ? Date.parse(`${byId(id).value}Z`) : unset);
    const [type, from, to, terms] = [
      byId("type").value,
      time("from", -Infinity),
      time("to", Infinity),
      search.split(/\s+/),
    ];
    const hasVessel = (one) => one.text.includes(vessel);
    const namesOf = (event) =>
      `${event.vessel.text}\n${event.name ?? ""}\n${event.other_name ?? ""} ${event.other_mmsi ?? ""}`.toLowerCase();
    const textOf = (event) =>
      (event.text ??=
        `${namesOf(event)} ${event.type} ${words(event.type)} ${event.severity ?? ""} ${event.place ?? ""} ${detailsOf(event)} ${utc(event.start)} ${event.event_id}`.toLowerCase());
    this.found = this.data.events.filter(
      (event) =>
        (!type || event.type === type || (type === ALL_ALERTS && event.isAlert)) &&
        (event.end ?? Infinity) >= from &&
        event.start <= to &&
        (!vessel || namesOf(event).includes(vessel)) &&
        (!search || terms.every((term) => textOf(event).includes(term))),
    );
    this.sort();
    this.filtered({ from, to, hasVessel, events: this.found }, vessel ? this.data.vessels.filter(hasVessel) : []);
  }

  sort() {
    const [key, sign] = [this.columns[this.sortedBy][1], this.descending ? -1 : 1];
    this.found = this.found
      .map((event) => [key(event), event])
      .sort(([a], [b]) => (a === null) - (b === null) || sign * ((a > b) - (a < b)))
      .map(([, event]) => event);
    const headings = this.columns.map(([heading, , , className = ""], index) => {
      const onclick = () => {
        [this.descending, this.sortedBy] = [index === this.sortedBy ? !this.descending : className === "number", index];
        this.sort();
      };
      const arrow = index === this.sortedBy && (this.descending ? " ▾" : " ▴");
      return element("th", { className }, element("button", { className: "link", onclick }, heading, arrow));
    });
    byId("events")
      .querySelector("thead")
      .replaceChildren(element("tr", {}, headings));
    this.showPage(0);
  }

  showPage(page) {
    const [first, count, body] = [page * PAGE_ROWS, this.found.length, byId("events").querySelector("tbody")];
    const rows = this.found.slice(first, first + PAGE_ROWS).map((event) => {
      const cells = this.columns.map(([, value, shown, className = ""]) =>
        element("td", { className }, shown(value(event))),
      );
      const onclick = () => {
        for (const other of rows) other.classList.toggle("chosen", other === row);
        this.choose(event.vessel, (event.start + event.until) / 2, event, true);
      };
      const row = element(
        "tr",
        { tabIndex: 0, onclick, onkeydown: (e) => void (e.key === "Enter" && onclick()) },
        cells,
      );
      return row;
    });
    this.page = page;
    body.replaceChildren(...rows);
    body.closest(".scrolls").scrollTop = 0;
    const shown = count > PAGE_ROWS ? `${whole(first + 1)} to ${whole(first + rows.length)} of ` : "";
    byId("found").textContent = shown + counted(count, "event");
    byId("previous").disabled = page === 0;
    byId("next").disabled = first + PAGE_ROWS >= count;
  }

  /** Every event that passes the filters, with all the columns of the `events` table. */
  save() {
    const names = this.data.eventColumns;
    const cell = (event, name) =>
      csvCell(
        (name === "start" || name === "end") && event[name] !== null
          ? new Date(event[name]).toISOString()
          : event[name],
      );
    const lines = [names, ...this.found.map((event) => names.map((name) => cell(event, name)))];
    // The byte order mark makes Excel read UTF-8.
    const file = new Blob(["\ufeff", lines.map((cells) => `${cells.join(",")}\r\n`).join("")], { type: "text/csv" });
    element("a", { href: URL.createObjectURL(file), download: "events.csv" }).click();
  }
}
