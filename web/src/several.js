// Draws the pages that cover several traces: trends and comparisons.

const MAX_CHANGE_BARS = 12;

/** @param {number[]} values */
function median(values) {
  const sorted = [...values].sort((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** @param {TrendsPage} page */
function showTrends({ title, steps, warnings, trends }) {
  const sections = trends.map(({ group, metric, unit, series }) => {
    const drawn = series.flatMap(({ name, runs }, index) => {
      const color = name === "[Total]" ? "#343a40" : COLOURS[index];
      const common = { name: escapeHtml(name), legendgroup: String(index), marker: { color, size: 6 }, line: { color } };
      const stepsWithRuns = [...new Set(runs.map(([step]) => step))].sort((a, b) => a - b);
      const medians = stepsWithRuns.map((step) => median(runs.filter((run) => run[0] === step).map((run) => run[1])));
      const points = { x: runs.map((run) => run[0]), y: runs.map((run) => run[1]), hovertext: runs.map((run) => escapeHtml(run[2])) };
      return [
        { ...common, x: stepsWithRuns, y: medians, mode: "lines+markers", hovertemplate: `median %{y:,.3~f} ${unit}` },
        { ...common, ...points, mode: "markers", opacity: 0.35, showlegend: false, hovertemplate: `%{hovertext}: %{y:,.3~f} ${unit}` },
      ];
    });
    const ticks = steps.map((_, at) => at).filter((at) => at % Math.ceil(steps.length / 20) === 0);
    const xaxis = { tickvals: ticks, ticktext: ticks.map((at) => escapeHtml(steps[at])), automargin: true, zeroline: false };
    const yaxis = { rangemode: "tozero", automargin: true, ...(unit === "ms" ? { ticksuffix: " ms", tickformat: ",~f" } : {}) };
    const layout = { height: 260, hovermode: "closest", margin: { ...MARGIN, l: 70 }, xaxis, yaxis };
    const heading = [group, metric.replaceAll("_", " ")].filter(Boolean).join(": ");
    return section([`trend-${metric}`, group].filter(Boolean).join("-"), heading, chart(drawn, layout));
  });
  const help = element("p", { class: "help" }, "Each graph shows a metric's largest items. Numbers and versions are sorted, and other steps are in the order of recording. A line joins the medians, and the pale points are single runs.");
  document.body.append(element("header", {}, element("h1", {}, title), help, warningList(warnings)), element("div", { class: "trends" }, ...sections));
}

/** @param {ComparisonPage} page */
function showComparison({ title, warnings, within, changes, flame }) {
  const sure = records(changes).filter((row) => ["regression", "worse", "better"].includes(row.verdict) && row.unit === "ms").slice(0, MAX_CHANGE_BARS);
  const bars = {
    type: "bar",
    orientation: "h",
    y: sure.map((row) => escapeHtml([row.metric, row.item, row.within].filter(Boolean).join(" "))),
    x: sure.map((row) => row.change),
    error_x: { symmetric: false, array: sure.map((row) => row.change_high - row.change), arrayminus: sure.map((row) => row.change - row.change_low), color: "#495057" },
    marker: { color: sure.map((row) => (row.change > 0 ? COLOURS[0] : COLOURS[1])) },
    hovertemplate: "%{y}: %{x:+,.1f} ms<extra></extra>",
  };
  const layout = { height: 60 + 24 * sure.length, showlegend: false, xaxis: { ticksuffix: " ms" }, yaxis: { type: "category", autorange: "reversed", automargin: true } };
  const groups = within.length ? `, added up over each ${within.join(" and ")} that both sides have` : "";
  const flameHelp = element("p", { class: "help" }, `The mean weight of a run${groups}. Red grew and blue shrank; the width is both sides together.`);
  const verdicts = "Worse and better are sure changes. A regression is one that is surely over the threshold. One change can show in several metrics.";
  document.body.append(
    element("header", {}, element("h1", {}, title), element("p", { class: "help" }, verdicts), warningList(warnings)),
    sure.length ? section("sure-changes", "Sure changes, with their uncertainty", chart([bars], layout)) : "",
    flame ? section("difference-flame", "Where the samples moved", flameHelp, flameGraph(flame, true)) : "",
    changes ? tableSection(changes) : "",
  );
}
