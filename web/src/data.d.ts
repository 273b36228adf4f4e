// The types of the data that `engine/src/page/` puts into a page, and of the parts of plotly.js that the scripts use.

type Cell = string | number | boolean | null;
type Table = { id: string; title: string; columns: string[]; rows: Cell[][] };
/** A series has one value for each time bin. */
type Series = { name: string; values: number[] };
/** A node's depth, name and milliseconds, and in a comparison the milliseconds of the new side. */
type FlameRow = [number, string, number, number];
type ThreadInterval = { thread: string; duration_ms: number; reason: string | null };
/** The segments of a chain that share their thread, state, reason and stack. */
type ChainGroup = ThreadInterval & { segments: number; state: string; level: number; woken_by: string | null } & Record<"files" | "functions" | "stack", string[] | null>;
type Wait = ThreadInterval & { start_ms: number; is_open: boolean; chain: ChainGroup[] };

type SeriesName =
  | "cpuByProcess" | "cpuByThread" | "cpuByCpu" | "cpuPeaks" | "idleStates" | "interrupts" | "diskCounts" | "diskUsage"
  | "diskPeaks" | "diskByProcess" | "readByProcess" | "writtenByProcess" | "faultsByProcess";

type TracePage = {
  kind: "trace";
  title: string;
  info: Record<"duration_ms" | "begin_ms" | "end_ms" | "cpu_count" | "os_build" | "disk_ios", number> &
    Record<"start_time" | "tags", string | null>;
  source: string;
  /** The start of the trace's id, if `source` is a lake. */
  traceId: string | null;
  cpuReport: string;
  findings: { kind: string; headline: string; detail: string; evidence: string }[];
  edges: number[];
  series: Record<SeriesName, Series[]>;
  waits: Wait[];
  tables: Table[];
} & Record<"diskIos" | "interrupts" | "lifetimes" | "regions" | "marks", Table | null> &
  Record<"samplesFlame" | "waitsFlame", FlameRow[] | null>;

type TrendsPage = {
  kind: "trends";
  title: string;
  steps: string[];
  warnings: string[];
  /** Each run is the index of its step, its value and its trace's name. */
  trends: { group: string; metric: string; unit: string; series: { name: string; runs: [number, number, string][] }[] }[];
};

type ComparisonPage = { kind: "comparison"; title: string; warnings: string[]; within: string[]; changes: Table | null; flame: FlameRow[] | null };

type Plot = HTMLElement & {
  layout: { xaxis: { range: [number, number] } };
  on(event: string, listener: (change: object) => void): void;
};

declare const Plotly: {
  newPlot(holder: HTMLElement, series: object[], layout: object, config: object): Promise<Plot>;
  relayout(plot: Plot, change: object): Promise<Plot>;
};
