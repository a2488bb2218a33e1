// Wires the map, the table and the side panel together.

async function main() {
  const data = await loadData();
  showHeader(data);

  function choose(vessel, time, event, move) {
    map.highlight(vessel, event, move);
    [byId("overview").hidden, byId("details").hidden] = [Boolean(vessel), !vessel];
    if (!vessel) return;
    showVessel(data, vessel, time, event, {
      back: () => (choose(), map.goBack()),
      mark: (t, activity) => map.mark(t, activity),
      listEvents: () => (byId("filters").reset(), table.set("vessel", vessel.mmsi)),
    });
  }

  function filtered(filter, named) {
    map.filter = filter;
    // A filter that leaves one vessel opens it. That also reaches a vessel with no events.
    const one = named.length && named.every((vessel) => vessel.mmsi === named[0].mmsi);
    if (one && !named.includes(map.vessel)) choose(named[0], data.line.t[named[0].line[1] - 1] ?? 0, undefined, true);
    else map.redraw();
  }

  const map = new TrackMap(data, choose);
  const table = new EventTable(data, choose, filtered);
  showOverview(data, (type) => table.set("type", type));
  table.apply();
  requestAnimationFrame(() => (document.body.dataset.state = "ready"));
}

main().catch((error) => {
  byId("period").textContent = `The report could not be opened: ${error.message}`;
  throw error;
});
