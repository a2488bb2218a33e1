// The map: coast, zones, tracks by activity, alerts, and the chosen vessel on top.

const COAST_STYLES = {
  land: { fillColor: "#f8f6f0", fillOpacity: 1, color: "#b4bfc6", weight: 0.7 },
  rivers: { fill: false, color: "#d3e3ee", weight: 1 },
  lakes: { fillColor: "#e3eef5", fillOpacity: 1, color: "#c3d0d8", weight: 0.6 },
  borders: { fill: false, color: "#d2cdc2", weight: 0.8 },
};
const HARBOUR_ZOOM = 11;

class TrackMap {
  constructor(data, choose) {
    this.data = data;
    this.hidden = new Set();
    this.filter = { from: -Infinity, to: Infinity, hasVessel: () => true, events: [] };
    this.tracks = shapesOf(
      data.line.lat,
      data.line.lon,
      data.vessels.map((vessel) => vessel.line),
    );
    this.coast = Object.keys(COAST_STYLES).map((name) => [name, coastLayer(data.coast, name)]);

    const map = (this.map = L.map("map", { zoomSnap: 0.25, minZoom: 1, maxZoom: 18, worldCopyJump: true }));
    map.attributionControl.setPrefix("Leaflet").addAttribution("Natural Earth");
    L.control.scale({ imperial: false }).addTo(map);
    map.createPane("coast").style.zIndex = 150;
    this.coastRenderer = L.canvas({ pane: "coast", padding: 0.15 });
    this.renderer = L.canvas({ padding: 0.15 });
    this.drawn = L.layerGroup().addTo(map);
    this.cursor = L.circleMarker([0, 0], { radius: 7, color: "#000", weight: 2, fillOpacity: 1, interactive: false });
    const attribution = data.tiles.includes("openstreetmap") ? "© OpenStreetMap contributors" : "";
    this.tiles = L.tileLayer(data.tiles, { attribution, opacity: 0.7 });
    this.addZones();
    this.addLegend();
    this.showAll();

    const tooltip = L.tooltip({ direction: "top", offset: [0, -6] });
    map.on("moveend", () => this.redraw());
    map.on("mouseout movestart", () => tooltip.close());
    let clicked;
    map.on("click dblclick", ({ type, latlng }) => {
      clearTimeout(clicked);
      if (type === "dblclick") return; // it zooms, and should choose nothing
      const { vessel, t, event } = this.at(latlng);
      clicked = setTimeout(() => choose(vessel, t, event, false), 250);
    });
    const hover = (latlng) => {
      const { vessel, event } = this.at(latlng);
      const text = vessel ? (event ? `${words(event.type)}: ` : "") + vessel.title : this.zoneText;
      map.getContainer().style.cursor = vessel ? "pointer" : "";
      if (text)
        tooltip
          .setLatLng(latlng)
          .setContent(element("span", {}, text))
          .openOn(map);
      else tooltip.close();
    };
    const throttled = L.Util.throttle(hover, 80);
    map.on("mousemove", ({ latlng }) => throttled(latlng));
  }

  addZones() {
    this.map.createPane("zones").style.zIndex = 450;
    this.zones = L.layerGroup().addTo(this.map);
    const renderer = L.canvas({ pane: "zones", padding: 0.15 });
    const style = ({ properties }) =>
      properties.closed
        ? { color: "#222", weight: 1.5, fillOpacity: 0.1 }
        : { color: "#444", weight: 1.2, dashArray: "5 4", fillOpacity: 0.02 };
    for (const shift of this.data.zones ? [-360, 0, 360] : []) {
      L.geoJSON(this.data.zones, { style, renderer, coordsToLatLng: ([lon, lat]) => L.latLng(lat, lon + shift) })
        .on("mouseover", ({ propagatedFrom }) => (this.zoneText = zoneText(propagatedFrom.feature.properties)))
        .on("mouseout", () => (this.zoneText = ""))
        .addTo(this.zones);
    }
  }

  addLegend() {
    const { data, map } = this;
    const option = (checked, change, ...label) =>
      element(
        "label",
        {},
        element("input", { type: "checkbox", checked, onchange: (e) => change(e.target.checked) }),
        ...label,
      );
    const drawing = (key) => (on) => (this.hidden[on ? "delete" : "add"](key), this.redraw());
    const layer = (toggled) => (on) => (map[on ? "addLayer" : "removeLayer"](toggled), this.redraw());
    const swatch = (className, style = "") => element("span", { className: `swatch ${className}`, style });
    const present = new Set(data.line.activity);
    const kinds = [...range(1, data.activities.length), 0].filter((kind) => present.has(kind));
    const anyClosed = data.zones?.features.some((zone) => zone.properties.closed);
    this.coarse = element("div", { className: "soft" }, "The coast is rough at this scale.");
    const legend = element(
      "div",
      { className: "legend" },
      kinds.map((kind) => option(true, drawing(kind), typeLabel(data, data.activities[kind]))),
      option(true, drawing("alerts"), swatch("alert", `background: ${ALERT_COLOUR}`), "Alerts"),
      data.zones && option(true, layer(this.zones), swatch("zone"), "Zones"),
      anyClosed && element("div", { className: "key" }, swatch("closed"), "Closed zones"),
      option(false, layer(this.tiles), "Online map"),
      this.coarse,
    );
    L.DomEvent.disableClickPropagation(legend);
    Object.assign(L.control({ position: "topright" }), { onAdd: () => legend }).addTo(map);
  }

  redraw() {
    const { data, map, filter, vessel } = this;
    const [view, close] = [viewOf(map), map.getZoom() >= 8];
    const draw = (shape, places, style) =>
      this.drawn.addLayer(shape(places, { renderer: this.renderer, interactive: false, ...style }));
    const drawTracks = (chosen, from, to, { weight, radius, opacity, casing }) => {
      const { lines, dots } = tracksInView(data, this.tracks, view, chosen, from, to);
      const kinds = drawingOrder(data).filter((kind) => !this.hidden.has(kind));
      if (casing)
        draw(
          L.polyline,
          kinds.flatMap((kind) => lines[kind]),
          { color: "#fff", weight: weight + 3 },
        );
      for (const kind of kinds) {
        const color = colourOf(kind);
        draw(L.polyline, lines[kind], { color, weight, opacity });
        for (const dot of dots[kind]) draw(L.circleMarker, dot, { color, radius, stroke: false, fillOpacity: opacity });
      }
    };

    this.drawn.clearLayers();
    for (const [name, shapes] of this.coast) {
      const style = { ...COAST_STYLES[name], renderer: this.coastRenderer };
      draw(style.fillColor ? L.polygon : L.polyline, coastInView(shapes, view), style);
    }
    this.coarse.hidden = map.getZoom() < HARBOUR_ZOOM || map.hasLayer(this.tiles);
    const others = { weight: close ? 1.5 : 0.9, radius: close ? 3 : 1.8, opacity: vessel ? 0.25 : 0.85 };
    drawTracks(filter.hasVessel, filter.from, filter.to, others);
    drawTracks((one) => one === this.partner, -Infinity, Infinity, {
      weight: 1.5,
      radius: 5,
      opacity: 1,
      casing: true,
    });
    if (vessel)
      drawTracks((one) => one === vessel, -Infinity, Infinity, { weight: 3, radius: 6, opacity: 1, casing: true });

    const isFirst = firstInCell(view, close ? 4 : 9);
    const marker = { radius: close ? 5 : 2.8, color: "#222", weight: 0.8, fillColor: ALERT_COLOUR, fillOpacity: 1 };
    this.alerts = this.hidden.has("alerts") ? [] : (vessel?.events ?? filter.events).filter((event) => event.isAlert);
    for (const { lat, lon } of this.alerts) {
      eachCopyOfPoint(view, lat, lon, (shift) => {
        if (isFirst(lon + shift, mercator(lat), 0)) draw(L.circleMarker, [lat, lon + shift], marker);
      });
    }
    for (const [one, other] of this.alerts.filter((event) => vessel && event.type === "gap").map(endsOf)) {
      const across = [other[0], one[1] + L.Util.wrapNum(other[1] - one[1], [-180, 180])];
      const shift = this.nearView(one).lng - one[1];
      draw(
        L.polyline,
        [one, across].map(([lat, lon]) => [lat, lon + shift]),
        { color: "#222", weight: 1.5, dashArray: "3 6" },
      );
    }
  }

  /** The alert at a place, or else the track. */
  at(place) {
    const { data, filter } = this;
    const [view, { lng, lat }] = [viewOf(this.map), place.wrap()];
    const pixelsTo = (event) => Math.hypot(event.lon - lng, mercator(event.lat) - mercator(lat)) / view.pixel;
    const event = least(this.alerts ?? [], pixelsTo);
    if (event && pixelsTo(event) < 6) return { vessel: event.vessel, t: event.start, event };
    const { t, joined, activity } = data.line;
    const passes = (vessel, i) => filter.hasVessel(vessel) && t[i] >= filter.from && t[i - joined[i]] <= filter.to;
    const shown = (vessel, i) => !this.hidden.has(activity[i]) && (vessel === this.vessel || passes(vessel, i));
    return trackAt(data, this.tracks, view, place, shown);
  }

  nearView([lat, lon]) {
    return L.latLng(lat, lon + 360 * Math.round((this.map.getCenter().lng - lon) / 360));
  }

  fit(places, trim = 0) {
    if (!places.length) return this.map.setView([20, 0], 2);
    const padding = { paddingTopLeft: [40, 30], paddingBottomRight: [140, 30] };
    this.map.fitBounds(boundsOf(places, trim), { ...padding, maxZoom: 15, animate: false });
  }

  showAll() {
    const { lat, lon } = this.data.line;
    const ends = this.data.vessels.flatMap(({ line: [start, stop] }) => (start < stop ? [start, stop - 1] : []));
    // In a large fleet, a few far ships should not shrink the rest to a speck.
    if (ends.length > 2000)
      this.fit(
        ends.map((i) => [lat[i], lon[i]]),
        0.02,
      );
    else this.fit(Array.from(lat, (value, i) => [value, lon[i]]));
  }

  /** Bring a vessel to the front. With `move`, also go to it, or to its part in `event`. */
  highlight(vessel, event, move) {
    const { lat, lon, t } = this.data.line;
    if (vessel && move) this.before ??= [this.map.getCenter(), this.map.getZoom()];
    [this.vessel, this.partner] = [vessel, event?.other];
    this.cursor.remove();
    const during = (i) => !event || (t[i] >= event.start && t[i] <= event.until);
    const places =
      vessel && move
        ? range(...vessel.line)
            .filter(during)
            .map((i) => [lat[i], lon[i]])
        : [];
    if (event && move) places.push(...endsOf(event));
    if (places.length) this.fit(places);
    this.redraw();
  }

  /** Return to where the map was before it went to a vessel. */
  goBack() {
    if (this.before) this.map.setView(...this.before, { animate: false });
    this.before = undefined;
  }

  /** Mark where the chosen vessel was at a time. */
  mark(time, activity) {
    const { lat, lon, t, joined } = this.data.line;
    const after = range(...this.vessel.line).find((i) => t[i] >= time) ?? this.vessel.line[1] - 1;
    if (after < this.vessel.line[0]) return;
    const before = after - joined[after];
    const back = before === after ? 0 : Math.max(0, (t[after] - time) / (t[after] - t[before]));
    const place = [lat, lon].map((values) => values[after] + back * (values[before] - values[after]));
    this.cursor
      .setLatLng(this.nearView(place))
      .setStyle({ fillColor: colourOf(activity) })
      .addTo(this.map);
  }
}

/** Fishing is rare and matters most, so it goes on top. */
function drawingOrder({ activities }) {
  const fishing = activities.indexOf("fishing");
  return [...range(0, activities.length).filter((kind) => kind !== fishing), fishing];
}

function endsOf(event) {
  return [
    [event.lat, event.lon],
    [event.end_lat ?? event.lat, event.end_lon ?? event.lon],
  ];
}

function zoneText({ name, closed, closed_from, closed_to, closed_gears }) {
  const season = closed_from ? ` from ${closed_from} to ${closed_to}` : "";
  return closed ? `${name}: closed to ${closed_gears?.join(", ") ?? "fishing"}${season}` : name;
}
