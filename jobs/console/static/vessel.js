// The chosen vessel: profile, timeline, and the image behind a label.

function profileOf(vessel) {
  const sure = (value, confidence) => (value ? `${words(value)} (${percent(confidence)})` : "Too little evidence");
  if (vessel.timestamp === null || vessel.timestamp === undefined)
    return note("The folder has no profile of this vessel.");
  const facts = [
    ["Behaves as", sure(vessel.vessel_type, vessel.vessel_type_confidence)],
    [
      "Declares",
      vessel.declared_type
        ? words(vessel.declared_type)
        : vessel.ship_type
          ? `AIS type ${vessel.ship_type}`
          : "No type",
    ],
    ...(vessel.gear ? [["Gear", sure(vessel.gear, vessel.gear_confidence)]] : []),
  ];
  return [
    element(
      "dl",
      { className: "facts" },
      facts.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]),
    ),
    vessel.mismatch && element("p", { className: "warning" }, "Its behaviour contradicts the type that it declares."),
  ];
}

async function pictureOf(data, vessel, label) {
  const sheet = element("img", { src: `data:image/png;base64,${vessel.png}` });
  await sheet.decode();
  const down = (vessel.pictured.indexOf(label) * sheet.naturalHeight) / vessel.pictured.length;
  const figures = data.pictures.panels.map(([caption, left, top, width, height]) => {
    const canvas = element("canvas", { width, height });
    canvas.getContext("2d").drawImage(sheet, left, down + top, width, height, 0, 0, width, height);
    return element("figure", {}, canvas, element("figcaption", { className: "soft" }, caption));
  });
  const origin =
    `The ${data.windowHours} hours up to the label, redrawn from the compressed track with the model's own drawing ` +
    "code. The model saw the reports themselves, so fine detail such as GPS jitter differs.";
  return [...figures, note(origin)];
}

/** Fill the side panel. It opens at the label nearest to `time`, during `event` if there is one. */
function showVessel(data, vessel, time, event, { back, mark, listEvents }) {
  const { labels } = data;
  const [all, pictured] = [range(...vessel.labels), vessel.pictured ?? []];
  const nearest = (among, to) => least(among, (i) => Math.abs(labels.t[i] - to));
  const [caption, picture] = [element("span", { id: "label" }), element("div", { id: "picture" })];
  const [chart, moveCursor] = timeline(data, vessel, (picked) => showLabel(nearest(all, picked)));
  let current;
  const step = (by, text, ariaLabel) => element("button", { ariaLabel, onclick: () => showLabel(current + by) }, text);
  const [earlier, later] = [step(-1, "‹", "Earlier label"), step(1, "›", "Later label")];

  async function showLabel(label) {
    if (label === undefined) return;
    const [t, activity] = [labels.t[(current = label)], labels.activity[label]];
    caption.replaceChildren(
      ...typeLabel(data, data.activities[activity]),
      activity ? ` (${labels.percent[label]} %)` : "",
      ` at ${utc(t)}`,
    );
    [earlier.disabled, later.disabled] = [label === all[0], label === all.at(-1)];
    moveCursor(t);
    mark(t, activity);
    const shown = pictured.includes(label) ? await pictureOf(data, vessel, label) : [withoutPicture(t, activity)];
    if (current === label) picture.replaceChildren(...shown);
  }

  function withoutPicture(t, activity) {
    if (!activity) return note("There were too few reports for the model to be asked.");
    const other = nearest(pictured, t);
    const link =
      other !== undefined &&
      element(
        "button",
        { className: "link", onclick: () => showLabel(other) },
        "Go to the nearest label that has one.",
      );
    if (data.pictures.all) return note("No image: this part of the compressed track is not in the folder. ", link);
    return note(
      `This label's image is left out. For more images, run wakeline report with --mmsi ${vessel.mmsi}. `,
      link,
    );
  }

  const eventsLink = element(
    "button",
    { className: "link", onclick: listEvents },
    counted(vessel.events.length, "event"),
  );
  byId("details").replaceChildren(
    element("button", { id: "back", className: "link", onclick: back }, "‹ Overview"),
    element("h2", {}, vessel.title),
    note(vessel.name && `MMSI ${vessel.mmsi} · `, vessel.flag && `${vessel.flag} · `, `Track ${vessel.track_id} · `, eventsLink),
    section("Profile", profileOf(vessel)),
    section("Timeline and speed (UTC)", chart),
    all.length
      ? section(
          "The model's image for a label",
          element("div", { className: "steps" }, earlier, caption, later),
          picture,
        )
      : "",
  );
  const during = pictured.filter((i) => !event || (labels.t[i] >= event.start && labels.t[i] <= event.until));
  showLabel(nearest(during.length ? during : all, time));
}
