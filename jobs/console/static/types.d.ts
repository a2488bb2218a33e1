// What the Python side sends, and what the modules pass to each other. Times are milliseconds since 1970.

declare const maplibregl: typeof import("maplibre-gl");
type MapView = import("maplibre-gl").Map;

type Maybe<T> = T | null;
type Columns = Record<string, unknown[]>;
type Child = Node | string | number | null | undefined | false | Child[];
/** Everything that the address holds. */
type View = Record<string, string | undefined>;
type Changes = Record<string, Maybe<string | number> | undefined>;
type Period = { since: number; until: number };
type Position = { lat: number; lon: number };
type Span = { start: number; end: Maybe<number> };
type Named = { track_id: string; mmsi: string; name: Maybe<string> };

interface Vessel extends Named, Position {
  timestamp: number;
  sog: Maybe<number>;
  activity: string;
  flag: Maybe<string>;
  imo: Maybe<number>;
  call_sign: Maybe<string>;
  vessel_id: Maybe<string>;
  vessel_type: Maybe<string>;
  declared_type: Maybe<string>;
  mismatch: Maybe<boolean>;
}

interface Profile extends Vessel {
  profiled: Maybe<number>;
  kind: Maybe<string>;
  vessel_type_confidence: number;
  ship_type: Maybe<number>;
  gear: Maybe<string>;
  gear_confidence: number;
  length_m: Maybe<number>;
  beam_m: Maybe<number>;
  draught_m: Maybe<number>;
  destination: Maybe<string>;
}

/** As much of an event as the map needs. */
interface Mark extends Position {
  event_id: string;
  track_id: string;
  other_track_id: Maybe<string>;
  type: string;
  severity: Maybe<string>;
  start: number;
  until: number;
}

interface VesselEvent extends Mark, Named, Span {
  is_closed: boolean;
  cut_short: Maybe<boolean>;
  began_before: Maybe<boolean>;
  hours: number;
  fishing_h: Maybe<number>;
  distance_m: Maybe<number>;
  separation_m: Maybe<number>;
  nav_status: Maybe<number>;
  previous_activity: Maybe<string>;
  gear: Maybe<string>;
  zone: Maybe<string>;
  place: Maybe<string>;
  reason: Maybe<string>;
  other_mmsi: Maybe<string>;
  other_name: Maybe<string>;
  other_lat: Maybe<number>;
  other_lon: Maybe<number>;
  status: Maybe<string>;
  note: Maybe<string>;
  reviewed: Maybe<number>;
}

interface Call extends Named, Span {
  port_id: string;
  port: string;
  berthed: Maybe<number>;
  waited_h: Maybe<number>;
  began_before: Maybe<boolean>;
  cut_short: Maybe<boolean>;
  heard: number;
  presence: Maybe<"waiting" | "berth">;
}

interface Voyage extends Span {
  track_id: string;
  from_port_id: string;
  from_port: string;
  to_port_id: string;
  to_port: string;
  distance_m: number;
  fishing_h: Maybe<number>;
}

type Haul = Position & { track_id: string; start: number; end: number; end_lat: number; end_lon: number };
type Correction = { mmsi: string; start: number; end: number; label: string; note: string };
type Verdict = { event_id: string; status: string; note: string };

interface Port extends Position {
  port_id: string;
  port: string;
  country: Maybe<string>;
  unlocode: Maybe<string>;
  calls: number;
  waiting: number;
  berthed: number;
  arrivals: number;
  waits: number;
  median_wait_h: Maybe<number>;
  longest_wait_h: Maybe<number>;
}

/** Columns in order of track and time. Track `i` is from `offsets[i]` up to `offsets[i + 1]`. */
type Series = { tracks: string[]; offsets: number[]; t: number[]; activity: number[] };
type Labels = Series & { percent: number[] };
type Line = Series & Record<"lat" | "lon" | "link", number[]> & Record<"knots" | "mean_knots", Maybe<number>[]>;
/** The vertices `from` to `to` of a line, both included, with one activity. */
type Stretch = { line: Line; track: string; from: number; to: number; activity: number; isSilent: boolean };
type Sheet = { track_id: string; times: number[]; sides_m: number[][]; png: string; is_paper: boolean };

interface VesselHistory {
  profile: Profile | undefined;
  events: VesselEvent[];
  calls: Call[];
  voyages: Voyage[];
  hauls: Haul[];
  line: Line;
  labels: Labels;
}

interface Filter extends Period {
  type: string;
  severity: string;
  status: string;
  zone: string;
  words: string[];
  tracks: string[];
  sort: string;
  descending: boolean;
  page: number;
  marks_activities: boolean;
}

interface Found {
  count: number;
  fishing_h: Maybe<number>;
  page: number;
  all_marked: boolean;
  rows: VesselEvent[];
  marks: Mark[];
}

interface Feed {
  version: string;
  reviews: number;
  /** The server's clock. A report has none. */
  now?: number;
  updated: Maybe<string>;
  stopped: Maybe<boolean>;
  newest_report: Maybe<string>;
  reports_per_s: Maybe<number>;
  messages_lost: Maybe<number>;
  reports_read: Maybe<number>;
  rejected: Maybe<Record<string, number>>;
  days_left: number;
  problems: string[];
}

interface Overview {
  title: string;
  simulated: boolean;
  model: Maybe<string>;
  window_h: number;
  activities: string[];
  alerts: string[];
  /** Changes when the zones do. */
  zones_bytes: number;
  events: Columns;
  fishing: Columns;
  ports: Columns;
  period: { first: Maybe<number>[]; last: Maybe<number>[] };
}

interface Chart {
  world: Record<string, number[]>;
  ports: Columns;
  tiles: Maybe<string>;
  key: {
    map_px: number;
    rows: string[];
    column_edges: number[];
    close_up_share: number;
    speed_colours: number[][];
    speed_step_kn: number;
  };
}

/** Where the page gets its answers: a server, or the data in a report. */
interface Source {
  /** What a report leaves out. */
  limits: string[];
  status(): Promise<Feed>;
  overview(): Promise<Overview>;
  fleet(): Promise<Vessel[]>;
  chart(): Promise<Chart>;
  zones(): Promise<Maybe<GeoJSON.FeatureCollection>>;
  land(west: number, south: number): Promise<number[][][] | undefined>;
  events(filter: Filter): Promise<Found>;
  allEvents(filter: Filter): AsyncIterable<VesselEvent[]>;
  event(id: string): Promise<VesselEvent | undefined>;
  vessel(id: string, period: Period): Promise<VesselHistory>;
  picture(id: string, t: number): Promise<Maybe<Sheet>>;
  port(id: string): Promise<Call[]>;
  effort(period: Period): Promise<(Position & { hours: number })[]>;
  tracks(period: Period, box: number[], tracks: string[]): Promise<{ line: Line; is_whole: boolean }>;
  /** In a report: the times of a vessel's labels that have an image. */
  pictured?(id: string): number[];
  /** Only a server keeps what officers say. */
  reviews?: {
    add(mark: ({ type: "alert" } & Verdict) | ({ type: "label" } & Correction)): Promise<void>;
    corrections(mmsi: string): Promise<Correction[]>;
    file(): Promise<string>;
  };
}

/** What the page knows of the folder now. */
interface Folder {
  source: Source;
  feed: Feed;
  overview: Overview;
  chart: Chart;
  zones: Maybe<GeoJSON.FeatureCollection>;
  fleet: Vessel[];
  ports: Port[];
  /** The time of the newest data. */
  newest: number;
  vessel(track: string): Vessel | undefined;
  /** Asks the source at once what has changed. */
  refresh(): Promise<void>;
}

type Matches = { exact: Vessel[]; all: Vessel[]; ports: Port[] };
/** What the side panel shows, and what the map should stress for it. */
type Subject = { content: Child; lines?: Line[]; points?: Position[]; frame?: Position[] };
type Target = { title: string; changes: Changes };

interface Column<Row> {
  heading: string;
  show(row: Row): Child;
  /** The field that sorts it. */
  sort?: string;
  className?: string;
}
