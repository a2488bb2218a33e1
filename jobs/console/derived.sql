-- What the page is told, derived from the copied rows (copies.py) each time that they change. Times are milliseconds.

-- A row is replaced by a later version from any day.
DELETE FROM event_rows WHERE NOT is_closed AND event_id IN (SELECT event_id FROM event_rows WHERE is_closed);
DELETE FROM call_rows AS old WHERE NOT is_closed
  AND EXISTS (FROM call_rows AS new WHERE new.call_id = old.call_id AND new.version > old.version);

CREATE OR REPLACE MACRO rank_of(severity) AS CASE severity WHEN 'high' THEN 0 WHEN 'info' THEN 3 ELSE 1 END;

-- A model's class may have the name of an alert, so the severity tells them apart. Format 1 had none.
CREATE OR REPLACE VIEW chosen_events AS
SELECT event_rows.* EXCLUDE (day), severity IS NOT NULL OR list_contains(only_alerts, type) AS is_alert,
  severity IS NULL AND list_contains(fishing_classes, lower(type)) AS is_fishing
FROM event_rows, run WHERE start < until_ms AND coalesce("end" >= since_ms, true);

-- A row a track: where it was last, its newest label, and its newest profile.
CREATE OR REPLACE TABLE fleet AS
WITH labelled AS (
  FROM label_rows SEMI JOIN (SELECT track_id, max(timestamp) AS timestamp FROM label_rows GROUP BY ALL)
    USING (track_id, timestamp)
), fixed AS (
  FROM fix_rows SEMI JOIN (SELECT track_id, max("end") AS "end" FROM fix_rows GROUP BY ALL) USING (track_id, "end")
), heard AS (
  SELECT fixes.* EXCLUDE (day), coalesce(labelled.activity, 'unknown') AS activity
  FROM (
    SELECT * RENAME ("end" AS timestamp) FROM (FROM fixed UNION ALL BY NAME FROM tail_fixes)
    UNION ALL BY NAME SELECT * EXCLUDE (activity) FROM labelled
  ) AS fixes CROSS JOIN run LEFT JOIN labelled USING (track_id)
  QUALIFY row_number() OVER (PARTITION BY track_id ORDER BY fixes.timestamp >= until_ms, fixes.timestamp DESC, cog) = 1
), unlabelled AS (
  SELECT track_id, any_value(mmsi) AS mmsi, max(start) AS timestamp, arg_max(lat, start) AS lat,
    arg_max(lon, start) AS lon, 'unknown' AS activity
  FROM chosen_events ANTI JOIN heard USING (track_id) GROUP BY track_id
), profiles AS (
  FROM profile_rows SEMI JOIN (SELECT track_id, max(timestamp) AS timestamp FROM profile_rows GROUP BY ALL)
    USING (track_id, timestamp)
), names AS (
  SELECT track_id, arg_max(name, start) AS name FROM event_rows WHERE name IS NOT NULL GROUP BY track_id
)
SELECT tracks.*, coalesce(profiles.name, names.name) AS name, profiles.timestamp AS profiled,
  profiles.* EXCLUDE (day, mmsi, track_id, timestamp, name)
FROM (FROM heard UNION ALL BY NAME FROM unlabelled) AS tracks
LEFT JOIN profiles USING (track_id) LEFT JOIN names USING (track_id);

CREATE OR REPLACE TABLE newest AS SELECT max(timestamp) AS newest_ms FROM fleet;

-- A live job closes an encounter or a gap only when no late report can change it. By then it has been over for hours.
-- A vessel that is back begins a new activity.
CREATE OR REPLACE TABLE endings AS
SELECT event_id, together_until AS last_ms, have_parted AS is_over FROM new_partings
UNION ALL
SELECT gap.event_id, coalesce(min(later.start), any_value(fleet.timestamp)), true
FROM chosen_events AS gap CROSS JOIN run
JOIN fleet ON fleet.track_id = gap.track_id AND fleet.timestamp >= gap.start + gap_ms
LEFT JOIN chosen_events AS later ON later.track_id = gap.track_id AND NOT later.is_alert AND later.start > gap.start
WHERE gap.is_alert AND gap.type = 'gap' AND NOT gap.is_closed GROUP BY gap.event_id;

-- Any other open event reaches as far as its vessel was heard, and an open gap as far as any was.
CREATE OR REPLACE VIEW spans AS
SELECT e.* REPLACE (
    coalesce(own.name, e.name) AS name,
    coalesce(other.name, e.other_name) AS other_name,
    CASE WHEN e.gear IS NOT NULL OR e.type = 'zone_fishing' OR is_fishing THEN coalesce(own.gear, e.gear) END AS gear,
    coalesce(e."end", CASE WHEN is_over THEN last_ms END) AS "end"
  ),
  coalesce(
    e."end", last_ms, greatest(e.start, CASE WHEN is_alert AND e.type = 'gap' THEN newest_ms ELSE own.timestamp END)
  ) AS until
FROM chosen_events AS e CROSS JOIN newest LEFT JOIN endings USING (event_id)
LEFT JOIN fleet AS own USING (track_id) LEFT JOIN fleet AS other ON other.track_id = e.other_track_id;

-- All fishing hours come from here, each under its vessel's newest gear. Format 1 had no hauls, nor `began_before`:
-- its fishing events stand in.
CREATE OR REPLACE TABLE effort AS
WITH worked AS (
  SELECT track_id, start, "end", lat, lon, end_lat, end_lon, gear FROM haul_rows
  UNION ALL
  SELECT track_id, start, until, lat, lon, end_lat, end_lon, gear FROM spans
  WHERE is_fishing AND (began_before IS NULL OR NOT (SELECT has_hauls FROM run))
    AND NOT EXISTS (FROM haul_rows AS h WHERE h.track_id = spans.track_id AND h.start < until AND h."end" > spans.start)
)
SELECT worked.* REPLACE (
    greatest(start, since_ms) AS start, least("end", until_ms) AS "end",
    coalesce(end_lat, worked.lat) AS end_lat, coalesce(end_lon, worked.lon) AS end_lon,
    coalesce(fleet.gear, worked.gear, 'unknown') AS gear
  )
FROM worked CROSS JOIN run LEFT JOIN fleet USING (track_id) WHERE start < until_ms AND "end" > since_ms;

-- The hauls within each event. A visit that raised an alert for fishing leaves its hours to that alert.
CREATE OR REPLACE TABLE fished AS
WITH within AS (
  SELECT event_id, track_id, type, zone, start, until FROM spans
  WHERE (type IN ('zone_visit', 'zone_fishing') OR is_fishing) AND track_id IN (SELECT track_id FROM effort)
)
SELECT event_id, type, zone, effort.gear,
  greatest(within.start, effort.start) AS start, least(until, effort."end") AS "end"
FROM within JOIN effort ON effort.track_id = within.track_id AND effort.start < until AND effort."end" > within.start
WHERE type != 'zone_visit' OR NOT EXISTS (
  FROM within AS alert WHERE alert.type = 'zone_fishing' AND alert.track_id = within.track_id
    AND alert.zone = within.zone AND alert.start < within.until AND alert.until > within.start
);

-- What is said of an alert holds for the rest of its case, except for a repeat that is more severe.
-- It also follows an alert that got another id when its days were redone.
CREATE OR REPLACE TABLE renamed AS FROM new_renamed;
CREATE OR REPLACE VIEW reviews AS
WITH own AS (
  FROM verdicts UNION SELECT verdicts.* REPLACE (new_id AS event_id) FROM verdicts JOIN renamed USING (event_id)
)
FROM own
UNION
SELECT own.* REPLACE (repeated.event_id AS event_id)
FROM own JOIN event_rows AS said USING (event_id) JOIN event_rows AS repeated ON repeated.case_id = said.case_id
WHERE repeated.event_id != said.event_id AND rank_of(repeated.severity) >= rank_of(said.severity);

CREATE OR REPLACE MACRO hours_within(first, last, since, before) AS
  greatest(least(last, before) - greatest(first, since), 0) / 3600e3;

-- The fishing hours are those within a period.
CREATE OR REPLACE MACRO events_in(since, before) AS TABLE
SELECT spans.* EXCLUDE (is_fishing), (until - start) / 3600e3 AS hours, fishing_h, note, reviewed,
  CASE WHEN is_alert THEN coalesce(status, 'new') END AS status
FROM spans
LEFT JOIN (
  SELECT event_id, arg_max(status, number) AS status, max(reviewed) AS reviewed,
    string_agg(nullif(note, ''), ' | ' ORDER BY number) AS note
  FROM reviews GROUP BY ALL
) USING (event_id)
LEFT JOIN (
  SELECT event_id, sum(hours_within(start, "end", since, before)) AS fishing_h FROM fished GROUP BY ALL
) USING (event_id);

CREATE OR REPLACE VIEW events AS FROM events_in(-(1::BIGINT << 52), 1::BIGINT << 52);

-- A silence or an archive's end closes a call. If the vessel was never heard to leave, it may be there still.
CREATE OR REPLACE VIEW calls AS
SELECT c.* EXCLUDE (day) REPLACE (coalesce(fleet.name, c.name) AS name),
  coalesce(NOT is_closed OR (cut_short AND fleet.timestamp <= "end" + 3600e3), false) AS may_go_on
FROM call_rows AS c CROSS JOIN run LEFT JOIN fleet USING (track_id)
WHERE start < until_ms AND coalesce("end" >= since_ms, true);

CREATE OR REPLACE VIEW voyages AS
SELECT voyage_rows.* EXCLUDE (day) FROM voyage_rows, run WHERE start < until_ms AND "end" >= since_ms;

CREATE OR REPLACE VIEW hauls AS
SELECT h.* EXCLUDE (day) REPLACE (coalesce(fleet.gear, h.gear) AS gear)
FROM haul_rows AS h CROSS JOIN run LEFT JOIN fleet USING (track_id) WHERE start < until_ms AND "end" >= since_ms;
