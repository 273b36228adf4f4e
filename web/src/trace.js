// Draws the page of a single trace.

const MAX_LANES = 14;
const MAX_LANE_NAME_LENGTH = 21;
const MAX_MARK_LINES = 30;

/** @param {TracePage} page */
function heading({ title, info, findings }) {
  const facts = [
    `${duration(info.duration_ms)} on ${info.cpu_count} CPUs`,
    `Windows build ${info.os_build}`,
    info.start_time && `${info.start_time.slice(0, 19).replace("T", " ")} UTC`,
    info.tags,
  ];
  const cards = findings.map(({ kind, headline, detail, evidence }) =>
    element("li", { class: kind }, element("a", { href: `#${evidence}` }, element("strong", {}, headline)), element("span", {}, detail)),
  );
  const about = element("small", {}, facts.filter(Boolean).join(" · "));
  return element("header", {}, element("h1", {}, title, " ", about), element("ul", { id: "findings" }, ...cards));
}

/** Quotes a word for a POSIX shell, if it needs quoting. @param {string} word */
function shellQuote(word) {
  return /^[\w./:=-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** Builds the side panel, which shows a table by process and an xparq command for the selected time range. @param {TracePage} page @param {TimeAxis} axis */
function selectionPanel({ series, source, traceId, cpuReport }, axis) {
  const range = element("output", { id: "range" });
  const command = element("code", { id: "command" });
  const holder = element("div");
  const showAll = element("button", { id: "show-all" }, "Show all");
  showAll.onclick = () => axis.showAll();
  const columns = Object.entries({
    cpu_ms: series.cpuByProcess,
    disk_ms: series.diskByProcess,
    read_MB: series.readByProcess,
    written_MB: series.writtenByProcess,
    hard_faults: series.faultsByProcess,
  }).filter(([, all]) => all.length);
  const names = [...new Set(columns.flatMap(([, all]) => all.map(({ name }) => name)))];
  function update() {
    const [fromS, untilS] = axis.range;
    const isAll = axis.first === 0 && axis.end === axis.edgesMs.length - 1;
    range.value = `${fromS.toFixed(3)} to ${untilS.toFixed(3)} s`;
    showAll.disabled = isAll;
    const times = [axis.first === 0 ? "start" : `${axis.edgesMs[axis.first]}ms`, axis.end === axis.edgesMs.length - 1 ? "end" : `${axis.edgesMs[axis.end]}ms`];
    const report = series.cpuByProcess.length ? cpuReport : "events";
    const chosen = traceId === null ? [] : ["--trace", traceId];
    command.textContent = ["xparq", "report", report, source, ...chosen, "--range", ...times].map(shellQuote).join(" ");
    /** @param {string} name */
    const amounts = (name) =>
      columns.map(([column, all]) => {
        const total = sum(all.find((one) => one.name === name)?.values.slice(axis.first, axis.end) ?? []);
        return column.endsWith("MB") ? Math.round(total / 1e4) / 100 : total;
      });
    const rows = names.map((name) => ({ name, row: amounts(name) })).filter(({ row }) => row.some(Boolean));
    rows.sort((a, b) => b.row[0] - a.row[0]);
    holder.replaceChildren(sortableTable(["process", ...columns.map(([column]) => column)], rows.map(({ name, row }) => [name, ...row])));
  }
  axis.listeners.push(update);
  update();
  const help = element("p", { class: "help" }, "Drag across a graph to zoom; double-click to show all. A click in a legend hides that series.");
  return element("aside", { id: "selection" }, element("h2", {}, range, " ", showAll), help, element("p", { class: "help" }, "To go deeper:"), command, names.length ? holder : "");
}

/** Returns a Plotly series that draws intervals as bars, and the names of its lanes. @param {{ lane: string, fromMs: number, untilMs: number, text: string }[]} bars @param {string} colour */
function laneBars(bars, colour) {
  const lanes = [...new Set(bars.map(({ lane }) => lane))].slice(0, MAX_LANES);
  const shown = bars.filter(({ lane }) => lanes.includes(lane));
  const series = {
    type: "bar",
    orientation: "h",
    y: shown.map(({ lane }) => escapeHtml(lane)),
    base: shown.map(({ fromMs }) => fromMs / 1000),
    x: shown.map(({ fromMs, untilMs }) => (untilMs - fromMs) / 1000),
    hovertext: shown.map(({ text }) => escapeHtml(text)),
    hoverinfo: "text",
    text: shown.map(({ text }) => (shown.length <= MAX_LANES ? escapeHtml(text) : "")),
    textposition: "inside",
    insidetextanchor: "start",
    textangle: 0,
    marker: { color: colour, line: { color: colour, width: 1 } },
  };
  return { series, lanes };
}

/** @param {TracePage} page @param {TimeAxis} axis */
function graphs(page, axis) {
  const { series, info } = page;
  /** @type {HTMLElement[]} */
  const sections = [];
  /** @param {string} id @param {string} title @param {object[]} drawn @param {Record<string, any>} layout */
  const add = (id, title, drawn, layout = {}) => drawn.length && sections.push(section(id, title, axis.chart(drawn, layout)));
  /** @param {string} name @param {number} index */
  const byIndex = (name, index) => (name === "Others" ? GREY : COLOURS[index % COLOURS.length]);
  const ranked = [...new Set([series.cpuByProcess.slice(0, 5), series.diskByProcess.slice(0, 3), series.cpuByProcess, series.faultsByProcess].flat().map(({ name }) => name))];
  /** A process has one colour in all graphs. @param {string} name */
  const byProcess = (name) => (name === "Others" ? GREY : (COLOURS[ranked.indexOf(name)] ?? "#74808c"));
  /** @param {Series[]} all @param {string} unit @param {string} [colour] */
  const lines = (all, unit, colour) => all.map(({ name, values }, index) => axis.steps(name, values, colour ?? byIndex(name, index), unit));
  const inPercent = { yaxis: { ticksuffix: "%" } };
  /** @param {string} name */
  const shortened = (name) => escapeHtml(name.length > MAX_LANE_NAME_LENGTH ? `…${name.slice(1 - MAX_LANE_NAME_LENGTH)}` : name);
  /** @param {string[]} names */
  const lanes = (names) => ({
    height: 60 + 17 * names.length,
    hovermode: "closest",
    showlegend: false,
    barmode: "overlay",
    uniformtext: { mode: "hide", minsize: 10 },
    yaxis: { type: "category", autorange: "reversed", tickvals: names.map(escapeHtml), ticktext: names.map(shortened), ticklabelstandoff: 6 },
  });

  const processes = axis.percent(limitSeries(series.cpuByProcess), info.cpu_count);
  add("cpu-by-process", "CPU by process, as a share of all CPUs", axis.stacked(processes, byProcess, "%"), { ...inPercent, height: 230 });

  const marks = records(page.marks);
  const waits = page.waits.map((wait) => ({ lane: wait.thread, fromMs: wait.start_ms, untilMs: wait.start_ms + wait.duration_ms, text: `${wait.thread}: ${duration(wait.duration_ms)}, ${wait.reason}` }));
  const regions = records(page.regions).map((row) => ({ lane: row.name, fromMs: row.start_ms, untilMs: row.end_ms, text: `${row.name}: ${duration(row.duration_ms)} in ${row.process_name ?? row.provider}` }));
  if (marks.length || regions.length) {
    const bars = laneBars(regions, COLOURS[3]);
    const texts = marks.map((row) => escapeHtml(row.label));
    const points = { x: marks.map((row) => row.time_ms / 1000), y: marks.map(() => "Marks"), text: texts, hoverinfo: "x+text", marker: { symbol: "diamond", size: 9, color: "#343a40" }, cliponaxis: false };
    const labelled = { mode: marks.length <= 8 ? "markers+text" : "markers", textposition: marks.map((_, at) => (at % 2 ? "bottom center" : "top center")) };
    add("marks", "Marks and regions", [{ ...points, ...labelled }, bars.series], lanes(["Marks", ...bars.lanes]));
  }
  if (page.findings.some(({ kind }) => kind === "wait")) {
    const bars = laneBars(waits, COLOURS[1]);
    // A lane's label is only "thread N", because its bars show the full name.
    const ticktext = bars.lanes.map((name) => shortened(name.match(/thread \d+/)?.[0] ?? name));
    const layout = lanes(bars.lanes);
    add("wait-times", "The longest waits", [bars.series], { ...layout, margin: { ...MARGIN, t: 4 }, yaxis: { ...layout.yaxis, ticktext } });
  }
  add("cpu-by-thread", "CPU by thread, as a share of one CPU", axis.stacked(axis.percent(series.cpuByThread, 1), byIndex, "%"), { ...inPercent, height: 190 });
  if (processes.length) {
    const total = axis.stacked([sumSeries("Total", processes)], () => COLOURS[1], "%");
    add("cpu-total", "CPU in total", [...lines(series.cpuPeaks, "%", "#a5c8ea"), ...total], inPercent);
    const colorscale = [[0, "#f8f9fa"], [1, COLOURS[0]]];
    const cells = { type: "heatmap", x: axis.edgesMs.map((ms) => ms / 1000), z: series.cpuByCpu.map(({ values }) => values), y: series.cpuByCpu.map(({ name }) => `CPU ${name}`) };
    const look = { zmin: 0, zmax: 100, colorscale, showscale: false, hovertemplate: "%{y}: %{z:.1f}% at %{x}<extra></extra>" };
    const named = cells.y.filter((_, cpu) => cpu % Math.ceil(cells.y.length / 16) === 0);
    add("cpu-by-cpu", "Each CPU", [{ ...cells, ...look }], { ...lanes(named), height: 60 + 12 * named.length });
  }
  add("idle-states", "Idle states, as a share of all CPUs", axis.stacked(series.idleStates, byIndex, "%"), inPercent);
  add("interrupts", "DPCs and ISRs, as a share of all CPUs", axis.stacked(series.interrupts, byIndex, "%"), inPercent);

  /** Returns a series of points for each of the first few groups, and one for the rest. @param {Record<string, any>[]} rows @param {(row: any) => string} group @param {(name: string, index: number) => string} colourOf @param {(row: any) => [number, number, string]} point */
  function scatter(rows, group, colourOf, point) {
    const first = [...new Set(rows.map(group))].slice(0, COLOURS.length);
    return [...first, "Others"].flatMap((name, index) => {
      const points = rows.filter((row) => (first.includes(group(row)) ? group(row) : "Others") === name).map(point);
      const [x, y, hovertext] = [0, 1, 2].map((at) => points.map((one) => one[at]));
      return points.length ? [{ name: escapeHtml(name), x, y, hovertext, hoverinfo: "text", mode: "markers", marker: { size: 5, color: colourOf(name, index) } }] : [];
    });
  }
  const longest = scatter(records(page.interrupts), (row) => row.module ?? "Unknown", byIndex, (row) => [
    row.start_ms / 1000,
    row.duration_ms,
    `${row.kind} of ${escapeHtml(row.module)}${row.function ? `!${escapeHtml(row.function)}` : ""}: ${duration(row.duration_ms)} on CPU ${row.cpu}`,
  ]);
  add("long-interrupts", "The longest DPCs and ISRs", longest, { hovermode: "closest", yaxis: { ticksuffix: " ms" } });

  if (series.diskUsage.length) {
    add("disk-usage", "Disk utilization", [...lines(series.diskPeaks, "%", "#a5c8ea"), ...lines(series.diskUsage, "%")], inPercent);
    add("disk-counts", `Disk I/Os in each ${duration(axis.edgesMs[2] - axis.edgesMs[1] || info.duration_ms)}`, axis.stacked(series.diskCounts, byIndex, ""));
  }
  add("disk-by-process", "Disk use by process", axis.stacked(axis.percent(limitSeries(series.diskByProcess), 1), byProcess, "%"), { ...inPercent, height: 170 });
  /** @param {any} row */
  const issuer = (row) => `${row.process_name ?? "Unknown"}${row.pid === null ? "" : ` (${row.pid})`}`;
  const ios = records(page.diskIos).filter((row) => row.offset_bytes !== null);
  const offsets = scatter(ios, issuer, byProcess, (row) => [
    row.end_ms / 1000,
    row.offset_bytes,
    `${escapeHtml(issuer(row))}<br>${escapeHtml(row.path)}<br>${row.operation} of ${row.size_bytes} bytes on disk ${row.disk}: ${duration(row.io_ms)}`,
  ]);
  const thinned = records(page.diskIos).length < info.disk_ios ? ", for the slowest I/O of each stretch" : "";
  add("disk-offsets", `Disk offset${thinned}`, offsets, { height: 220, hovermode: "closest", yaxis: { tickformat: "~s", ticksuffix: "B" } });
  add("hard-faults", "Hard faults by process", axis.stacked(limitSeries(series.faultsByProcess), byProcess, ""));

  const lives = records(page.lifetimes).map((row) => ({ lane: row.process_name ?? "Unknown", fromMs: row.start_ms ?? info.begin_ms, untilMs: row.end_ms ?? info.end_ms, text: `${issuer(row)}: ${duration(row.lifetime_ms)}` }));
  if (lives.length) {
    const bars = laneBars(lives, COLOURS[5]);
    add("lifetimes", `Processes that start or end${bars.lanes.length === MAX_LANES ? ", the longest-lived" : ""}`, [bars.series], lanes(bars.lanes));
  }
  return sections;
}

/** @param {Wait} wait @param {number} index */
function waitDetails({ thread, start_ms, duration_ms, reason, is_open, chain }, index) {
  const summary = element("summary", {}, element("strong", {}, duration(duration_ms)), ` ${thread}, from ${(start_ms / 1000).toFixed(3)} s (${reason ?? "preempted"}${is_open ? ", still open at the end" : ""})`);
  const steps = chain.map((step) => {
    const why = step.state === "Waiting" ? ` (${step.reason}${step.woken_by ? `, ended by ${step.woken_by}` : ""})` : "";
    const where = step.files ? ` for ${step.files.join(", ")}` : step.functions ? `: ${step.functions.join(", ")}` : "";
    const pieces = step.segments > 1 ? ` in ${step.segments} stretches` : "";
    const stack = element("small", {}, (step.state === "Waiting" || step.functions) && step.stack ? step.stack.slice(-12).join(" › ") : "");
    const attributes = { style: `margin-left: ${Math.min(step.level, 8) * 20}px`, class: step.duration_ms > duration_ms / 2 ? "most" : "" };
    return element("li", attributes, `${duration(step.duration_ms)}${pieces}: ${step.thread} was ${step.state.toLowerCase()}${why}${where}`, stack);
  });
  const body = steps.length ? element("ul", {}, ...steps) : element("p", { class: "help" }, "Without ReadyThread events, the trace does not say who ended it.");
  return element("details", index === 0 ? { open: "" } : {}, summary, body);
}

/** @param {TracePage} page */
function showTrace(page) {
  const marks = records(page.marks).map((row) => row.time_ms);
  const axis = new TimeAxis(page.edges, marks.length <= MAX_MARK_LINES ? marks : []);
  const drawn = graphs(page, axis);
  const timed = drawn.length ? element("div", { class: "timed" }, element("main", {}, ...drawn), selectionPanel(page, axis)) : "";
  const waitsHelp = element("p", { class: "help" }, "The waits that most look like stalls, in any process, each with what took its time. Idling in a message loop, on a queue or in a server's receive is left out.");
  document.body.append(
    heading(page),
    timed,
    page.samplesFlame ? section("samples-flame", "CPU samples of the whole trace, by stack", flameGraph(page.samplesFlame, false)) : "",
    page.waits.length ? section("longest-waits", "The longest waits", waitsHelp, ...page.waits.map(waitDetails)) : "",
    page.waitsFlame ? section("waits-flame", "Time off the CPU in the whole trace, by stack", flameGraph(page.waitsFlame, false)) : "",
    ...page.tables.map(tableSection),
  );
}
