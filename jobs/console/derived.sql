-- What the page is told, derived from the copied rows (copies.py) each time that they change. Times are milliseconds.

-- A row is replaced by a later version from any day.
DELETE FROM event_rows WHERE NOT is_closed AND event_id IN (SELECT event_id FROM event_rows WHERE is_closed);
DELETE FROM call_rows AS old WHERE NOT is_closed
  AND EXISTS (FROM call_rows AS new WHERE new.call_id = old.call_id AND new.version > old.version);

CREATE OR REPLACE VIEW chosen_events AS
SELECT event_rows.* EXCLUDE (day) FROM event_rows, period WHERE start < until_ms AND coalesce("end" >= since_ms, true);

-- A row a track: where it was last, and its newest profile.
CREATE OR REPLACE TABLE fleet AS
WITH heard AS (
  FROM positions SEMI JOIN (SELECT track_id, max(timestamp) AS timestamp FROM positions GROUP BY ALL)
    USING (track_id, timestamp)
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
SELECT tracks.* EXCLUDE (day), coalesce(profiles.name, names.name) AS name, profiles.timestamp AS profiled,
  profiles.* EXCLUDE (day, mmsi, track_id, timestamp, name)
FROM (FROM heard UNION ALL BY NAME FROM unlabelled) AS tracks
LEFT JOIN profiles USING (track_id) LEFT JOIN names USING (track_id);

CREATE OR REPLACE TABLE newest AS SELECT max(timestamp) AS newest_ms FROM fleet;

-- An open event reaches as far as its vessel was heard, and an open gap as far as any was.
CREATE OR REPLACE VIEW spans AS
SELECT e.* REPLACE (
    coalesce(own.name, e.name) AS name,
    coalesce(other.name, e.other_name) AS other_name,
    CASE WHEN e.gear IS NOT NULL OR e.type = 'zone_fishing' OR is_fishing(e.type) THEN coalesce(own.gear, e.gear) END
      AS gear
  ),
  coalesce(e."end", greatest(e.start, CASE e.type WHEN 'gap' THEN newest_ms ELSE own.timestamp END)) AS until,
  is_alert(e.type) AS is_alert
FROM chosen_events AS e CROSS JOIN newest
LEFT JOIN fleet AS own USING (track_id) LEFT JOIN fleet AS other ON other.track_id = e.other_track_id;

-- All fishing hours come from here, each under its vessel's newest gear. Format 1 had no hauls, nor `began_before`:
-- its fishing events stand in.
CREATE OR REPLACE TABLE effort AS
WITH worked AS (
  SELECT track_id, start, "end", lat, lon, end_lat, end_lon, gear FROM haul_rows
  UNION ALL
  SELECT track_id, start, until, lat, lon, end_lat, end_lon, gear FROM spans
  WHERE is_fishing(type) AND (began_before IS NULL OR NOT (SELECT has_hauls FROM period))
    AND NOT EXISTS (FROM haul_rows AS h WHERE h.track_id = spans.track_id AND h.start < until AND h."end" > spans.start)
)
SELECT worked.* REPLACE (
    greatest(start, since_ms) AS start, least("end", until_ms) AS "end",
    coalesce(end_lat, worked.lat) AS end_lat, coalesce(end_lon, worked.lon) AS end_lon,
    coalesce(fleet.gear, worked.gear, 'unknown') AS gear
  )
FROM worked CROSS JOIN period LEFT JOIN fleet USING (track_id) WHERE start < until_ms AND "end" > since_ms;

-- The hauls within each event. A visit that raised an alert for fishing leaves its hours to that alert.
CREATE OR REPLACE TABLE fished AS
WITH within AS (
  SELECT event_id, track_id, type, zone, start, until FROM spans
  WHERE (type IN ('zone_visit', 'zone_fishing') OR is_fishing(type)) AND track_id IN (SELECT track_id FROM effort)
)
SELECT event_id, type, zone, effort.gear,
  sum(least(until, effort."end") - greatest(within.start, effort.start)) / 3600e3 AS hours
FROM within JOIN effort ON effort.track_id = within.track_id AND effort.start < until AND effort."end" > within.start
WHERE type != 'zone_visit' OR NOT EXISTS (
  FROM within AS alert WHERE alert.type = 'zone_fishing' AND alert.track_id = within.track_id
    AND alert.zone = within.zone AND alert.start < within.until AND alert.until > within.start
)
GROUP BY ALL;

CREATE OR REPLACE VIEW events AS
SELECT spans.*, (until - start) / 3600e3 AS hours, fishing_h, note, reviewed,
  CASE WHEN is_alert THEN coalesce(status, 'new') END AS status
FROM spans LEFT JOIN verdicts USING (event_id)
LEFT JOIN (SELECT event_id, sum(hours) AS fishing_h FROM fished GROUP BY ALL) USING (event_id);

-- An archive's end closes every call, so a vessel also counts as there if that is where it was last heard.
CREATE OR REPLACE VIEW calls AS
SELECT c.* EXCLUDE (day) REPLACE (coalesce(fleet.name, c.name) AS name), fleet.timestamp AS heard,
  CASE WHEN NOT is_closed OR (cut_short AND fleet.timestamp <= "end" + 3600e3) THEN
    CASE WHEN berthed IS NOT NULL THEN 'berth' WHEN fleet.timestamp >= newest_ms - silence_ms THEN 'waiting' END
  END AS presence
FROM call_rows AS c CROSS JOIN period CROSS JOIN newest LEFT JOIN fleet USING (track_id)
WHERE start < until_ms AND coalesce("end" >= since_ms, true);

CREATE OR REPLACE VIEW voyages AS
SELECT voyage_rows.* EXCLUDE (day) FROM voyage_rows, period WHERE start < until_ms AND "end" >= since_ms;

CREATE OR REPLACE VIEW hauls AS
SELECT h.* EXCLUDE (day) REPLACE (coalesce(fleet.gear, h.gear) AS gear)
FROM haul_rows AS h CROSS JOIN period LEFT JOIN fleet USING (track_id) WHERE start < until_ms AND "end" >= since_ms;
