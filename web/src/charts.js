// Draws graphs with Plotly, and keeps them on one shared time axis.

const COLOURS = ["#d9480f", "#1971c2", "#2f9e44", "#9c36b5", "#e8a400", "#0c8599", "#c2255c", "#5c7cfa"];
const GREY = "#adb5bd";
const MARGIN = { l: 150, r: 16, t: 26, b: 22 };

/** Escapes text for Plotly, which would otherwise interpret some HTML tags in it. @param {unknown} text */
function escapeHtml(text) {
  return String(text ?? "Unknown").replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

/** The queue of graphs to draw. Drawing waits until the page is built, because a graph needs its width. @type {Promise<unknown>} */
let drawing = Promise.resolve();

/**
 * @param {object[]} series
 * @param {Record<string, any>} layout
 * @param {(plot: Plot) => void} whenDrawn
 */
function chart(series, layout, whenDrawn = () => {}) {
  const holder = element("div", { class: "chart", style: `height: ${layout.height}px` });
  const common = {
    margin: MARGIN,
    font: { family: "system-ui, sans-serif", size: 11 },
    showlegend: true,
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal", itemdoubleclick: "toggleothers" },
    hoverlabel: { namelength: -1 },
  };
  const config = { displayModeBar: false, responsive: true, doubleClick: false, showTips: false, showAxisRangeEntryBoxes: false };
  drawing = drawing
    .then(() => Plotly.newPlot(holder, series, { ...common, ...layout }, config))
    .then(whenDrawn);
  return holder;
}

/** Holds the selected bins, and the graphs and listeners to update when they change. A graph's x-axis is in seconds. */
class TimeAxis {
  /** @param {number[]} edgesMs @param {number[]} marksMs */
  constructor(edgesMs, marksMs) {
    this.edgesMs = edgesMs;
    this.marksMs = marksMs;
    this.first = 0;
    this.end = edgesMs.length - 1;
    /** @type {Plot[]} */
    this.plots = [];
    /** @type {(() => void)[]} */
    this.listeners = [];
  }

  get range() {
    return [this.edgesMs[this.first] / 1000, this.edgesMs[this.end] / 1000];
  }

  /** Selects a range, widened to whole bins so that the sums in the table are exact. @param {number} fromS @param {number} untilS */
  select(fromS, untilS) {
    const bins = this.edgesMs.length - 1;
    this.first = Math.min(Math.max(this.edgesMs.findLastIndex((edge) => edge <= fromS * 1000), 0), bins - 1);
    const end = this.edgesMs.findIndex((edge) => edge >= untilS * 1000);
    this.end = Math.max(end < 0 ? bins : end, this.first + 1);
    this.listeners.forEach((listener) => listener());
    this.plots.forEach((plot) => Plotly.relayout(plot, { "xaxis.range": this.range }));
  }

  showAll() {
    this.select(-Infinity, Infinity);
  }

  /** @param {object[]} series @param {Record<string, any>} layout */
  chart(series, layout) {
    const line = { color: "#868e96", width: 1, dash: "dot" };
    const shapes = this.marksMs.map((ms) => ({ type: "line", x0: ms / 1000, x1: ms / 1000, yref: "paper", y0: 0, y1: 1, line }));
    const xaxis = { range: this.range, ticksuffix: " s", hoverformat: ".3f", exponentformat: "none", zeroline: false };
    const yaxis = { fixedrange: true, rangemode: "tozero", ...layout.yaxis };
    return chart(series, { height: 150, hovermode: "x unified", dragmode: "zoom", shapes, ...layout, xaxis, yaxis }, (plot) => {
      this.plots.push(plot);
      // A drag reports `xaxis.range[0]` and `xaxis.range[1]`, while `select` sets `xaxis.range`. Reacting only to the
      // first form keeps `select` from triggering itself.
      plot.on("plotly_relayout", (change) => {
        if (Object.keys(change).some((key) => key.startsWith("xaxis.range["))) this.select(plot.layout.xaxis.range[0], plot.layout.xaxis.range[1]);
      });
      plot.on("plotly_doubleclick", () => this.showAll());
    });
  }

  /** Returns a Plotly series that draws each bin's value as a step. @param {string} name @param {number[]} values @param {string} colour @param {string} unit */
  steps(name, values, colour, unit) {
    const x = this.edgesMs.map((ms) => ms / 1000);
    const line = { shape: "hv", color: colour, width: 1 };
    return { name: escapeHtml(name), x, y: [...values, values.at(-1)], mode: "lines", line, hovertemplate: `%{y:,.3~f}${unit}` };
  }

  /** @param {Series[]} all @param {(name: string, index: number) => string} colourOf @param {string} unit */
  stacked(all, colourOf, unit) {
    return all.map(({ name, values }, index) => {
      const steps = this.steps(name, values, colourOf(name, index), unit);
      return { ...steps, line: { ...steps.line, width: 0 }, stackgroup: "all", fillcolor: steps.line.color };
    });
  }

  /** Converts each bin's milliseconds to a percentage of the bin's length times `count`, such as the number of CPUs. @param {Series[]} all @param {number} count */
  percent(all, count) {
    /** @param {number} ms @param {number} bin */
    const share = (ms, bin) => (100 * ms) / (count * (this.edgesMs[bin + 1] - this.edgesMs[bin]) || Infinity);
    return all.map(({ name, values }) => ({ name, values: values.map(share) }));
  }
}

/** Adds several series, bin by bin, into one. @param {string} name @param {Series[]} all @returns {Series} */
function sumSeries(name, all) {
  return { name, values: all[0].values.map((_, bin) => sum(all.map((series) => series.values[bin]))) };
}

/** Keeps one series for each colour, and sums the rest as "Others". @param {Series[]} all */
function limitSeries(all) {
  return all.length <= COLOURS.length + 1 ? all : [...all.slice(0, COLOURS.length), sumSeries("Others", all.slice(COLOURS.length))];
}
