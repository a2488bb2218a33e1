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
  cog: Maybe<number>;
  heading: Maybe<number>;
  activity: string;
  /** At a moment: 0 while it is being heard, and else how long it has been silent. */
  unheard_s?: number;
  /** If it is shown where an event began: when that was. */
  began?: number;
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
  is_alert: boolean;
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
  case_id: Maybe<string>;
  case_size?: number;
  status: Maybe<string>;
  note: Maybe<string>;
  reviewed: Maybe<number>;
}

interface Call extends Named, Span, Position {
  port_id: string;
  port: string;
  berthed: Maybe<number>;
  waited_h: Maybe<number>;
  began_before: Maybe<boolean>;
  cut_short: Maybe<boolean>;
  /** It is open, or the vessel was never heard to leave. */
  may_go_on: boolean;
}
type Presence = "waiting" | "berth" | "silent";

interface Voyage extends Span {
  track_id: string;
  from_port_id: Maybe<string>;
  from_port: Maybe<string>;
  to_port_id: Maybe<string>;
  to_port: Maybe<string>;
  distance_m: number;
  fishing_h: Maybe<number>;
}

type Haul = Position & { track_id: string; start: number; end: number; end_lat: number; end_lon: number };
type Correction = { id: string; mmsi: string; start: number; end: number; label: string; note: string };
type Verdict = { status: string; note: string; reviewed: number; seen: Maybe<number> };
type NewMark =
  | { type: "alert"; event_id: string; status: string; note: string; seen: number }
  | ({ type: "label" } & Omit<Correction, "id">)
  | { type: "withdrawal"; id: string };
/** A table's name, and its rows. */
type OtherRows = [string, Record<string, unknown>[]];

interface Port extends Position {
  port_id: string;
  port: string;
  country: Maybe<string>;
  unlocode: Maybe<string>;
  calls: number;
  arrivals: number;
  waits: number;
  median_wait_h: Maybe<number>;
  longest_wait_h: Maybe<number>;
}

/** Columns in order of track and time. Track `i` is from `offsets[i]` up to `offsets[i + 1]`. */
type Series = { tracks: string[]; offsets: number[]; t: number[]; activity: number[] };
type Labels = Series & { percent: number[]; decided_by: (string | undefined)[] };
/** An unknown angle is -1. */
type Line = Series &
  Record<"lat" | "lon" | "link" | "cog" | "heading", number[]> &
  Record<"knots" | "mean_knots", Maybe<number>[]>;
/** The vertices `from` to `to` of a line, both included, with one activity. */
type Stretch = { line: Line; track: string; from: number; to: number; activity: number; isSilent: boolean };
type Sheet = { track_id: string; times: number[]; sides_m: number[][]; png: string; is_paper: boolean };

type Cell = Position & { hours?: number; passages?: number; silences?: number };
type Activity = Span & { track_id: string; type: string };
type Movement = { line: Line; activities: Map<string, Activity[]> };
/** One corner is the middle of a circle. */
type Area = { corners: Position[]; radius_m: number };
type Sighting = Pick<Vessel, "track_id" | "timestamp" | "lat" | "lon" | "sog" | "cog" | "heading" | "activity"> & {
  unheard_s: number;
  distance_m: Maybe<number>;
  first: number;
  last: number;
};

interface Scene {
  /** Null if each vessel is where it was last heard, up to `t`. */
  moment: Maybe<number>;
  t: number;
  ships: Vessel[];
  movement?: Movement;
  inPort: Map<string, Record<Presence, Call[]>>;
  waiting: Vessel[];
}

interface VesselHistory {
  profile: Profile | undefined;
  events: VesselEvent[];
  calls: Call[];
  voyages: Voyage[];
  hauls: Haul[];
  others: OtherRows[];
  line: Line;
  labels: Labels;
}

interface Filter extends Period {
  kind: "" | "alert" | "activity";
  type: string;
  case_id: string;
  by_case: boolean;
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
  hours: Maybe<number>;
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
  is_starting?: boolean;
  updated: Maybe<string>;
  stopped: Maybe<boolean>;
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
  /** The built-in ones. */
  alerts: { name: string; title: string; meaning: string }[];
  /** Whether the folder has counts of what is usual. */
  has_counts: boolean;
  silence_h: number;
  /** The columns that hold times, for each table that the page knows nothing else about. */
  times: Record<string, string[]>;
  hours: Columns;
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
    rows: [string, string][];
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
  allEvents(filter: Filter): AsyncIterable<Columns>;
  event(id: string): Promise<VesselEvent | undefined>;
  vessel(id: string, period: Period): Promise<VesselHistory>;
  picture(id: string, t: number): Promise<Maybe<Sheet>>;
  /** The newest first. */
  calls(period: Period, port?: string): Promise<Call[]>;
  movement(period: Period): Promise<Movement>;
  there(period: Period, area?: Area): Promise<Sighting[]>;
  effort(period: Period): Promise<Cell[]>;
  usual(): Promise<Cell[]>;
  tracks(period: Period, box: number[], tracks: string[]): Promise<{ line: Line; is_whole: boolean }>;
  /** In a report: the times of a vessel's labels that have an image. */
  pictured?(id: string): number[];
  /** Only a server keeps what officers say. */
  reviews?: {
    add(mark: NewMark): Promise<void>;
    verdicts(event: string): Promise<Verdict[]>;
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
  /** A row for each track. */
  fleet: Vessel[];
  vesselCount: number;
  ports: Port[];
  /** The time of the newest data. */
  newest: number;
  vessel(track: string): Vessel | undefined;
  /** Asks the source at once what has changed. */
  refresh(): Promise<void>;
}

type Matches = { exact: Vessel[]; all: Vessel[]; ports: Port[] };
/** What the side panel shows, and what the map should stress for it. */
interface Subject {
  content: Child;
  /** One vessel or two. `otherwise` is where it is if its line is empty. */
  chosen?: { line: Line; name: string; otherwise?: Position }[];
  outline?: Position[];
  frame?: Position[];
  /** An event's own moment, and the time that the slider then covers. */
  moment?: number;
  range?: Period;
}
type Listed = { found: Found; scene?: Scene; ports?: Port[] };
type Target = { title: string; changes: Changes };

interface Column<Row> {
  heading: string;
  show(row: Row): Child;
  /** The field that sorts it. */
  sort?: string;
  className?: string;
}
