// Unpacks what content.py packed.

async function loadData() {
  const text = atob(byId("data").textContent);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const data = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();

  const { line, labels } = data;
  line.t = summed(line.seconds, 1000);
  line.lat = summed(line.lat, 1 / line.stepsPerDegree);
  line.lon = summed(line.lon, 1 / line.stepsPerDegree);
  labels.t = summed(labels.seconds, 1000);
  data.eventColumns = Object.keys(data.events).filter((name) => name !== "until");
  data.vessels = rowsOf(data.vessels);
  data.events = rowsOf(data.events);

  data.byTrackId = new Map(data.vessels.map((vessel) => [vessel.track_id, vessel]));
  data.vessels.forEach((vessel, index) => {
    vessel.line = [line.offsets[index], line.offsets[index + 1]];
    vessel.labels = [labels.offsets[index], labels.offsets[index + 1]];
    vessel.title = vessel.name ?? `MMSI ${vessel.mmsi}`;
    vessel.text = `${vessel.name ?? ""} ${vessel.mmsi}`.toLowerCase();
    vessel.events = [];
  });
  for (const [index, pictured, png] of data.pictures.sheets) Object.assign(data.vessels[index], { pictured, png });
  for (const event of data.events) {
    event.vessel = data.byTrackId.get(event.track_id);
    event.other = data.byTrackId.get(event.other_track_id);
    event.isAlert = data.alerts.includes(event.type);
    event.vessel.events.push(event);
    event.other?.events.push(event);
  }
  return data;
}

function summed(steps, unit) {
  const values = new Float64Array(steps.length);
  for (let i = 0, sum = 0; i < steps.length; i++) values[i] = (sum += steps[i]) * unit;
  return values;
}

function rowsOf(columns) {
  const names = Object.keys(columns);
  const blank = Object.fromEntries(names.map((name) => [name, null]));
  return columns[names[0]].map((_, index) => {
    const row = { ...blank };
    for (const name of names) row[name] = columns[name][index];
    return row;
  });
}

/** The item of `items` with the least `cost`. */
function least(items, cost) {
  let [best, lowest] = [undefined, Infinity];
  for (const item of items) {
    const value = cost(item);
    if (value < lowest) [best, lowest] = [item, value];
  }
  return best;
}

const range = (start, stop) => Array.from({ length: stop - start }, (_, step) => start + step);
