// Draws the page whose data lies in the document.

/** @type {TracePage | TrendsPage | ComparisonPage} */
const PAGE = JSON.parse(document.getElementById("data")?.textContent ?? "");

document.title = `${PAGE.title} · xparq`;
if (PAGE.kind === "trace") showTrace(PAGE);
else if (PAGE.kind === "trends") showTrends(PAGE);
else showComparison(PAGE);
// For tests and for tools that take a picture of the page.
drawing.then(() => (document.body.dataset.drawnMs = performance.now().toFixed(0)));
