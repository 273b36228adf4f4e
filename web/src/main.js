// Draws the page from the JSON data that is embedded in the document.

/** @type {TracePage | TrendsPage | ComparisonPage} */
const PAGE = JSON.parse(document.getElementById("data")?.textContent ?? "");

document.title = `${PAGE.title} · xparq`;
if (PAGE.kind === "trace") showTrace(PAGE);
else if (PAGE.kind === "trends") showTrends(PAGE);
else showComparison(PAGE);
// Tests and screenshot tools wait for this attribute, which shows that all graphs are drawn.
drawing.then(() => (document.body.dataset.drawnMs = performance.now().toFixed(0)));
