// Uses a page in headless Chromium, and prints what it saw: node use_page.js PAGE [PICTURE]
const { execFileSync } = require("node:child_process");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

const [file, picture] = process.argv.slice(2);
// No name resolves, so neither the page nor the browser can reach a host.
const args = ["--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server"];

async function useGraphs(page, seen) {
  const texts = (selector) => page.locator(selector).allTextContents();
  const state = async () => ({
    command: (await texts("#command"))[0],
    firstRow: await texts("#selection tbody tr:first-child td"),
    ranges: await page.$$eval(".timed .chart", (charts) => charts.map((chart) => chart.layout.xaxis.range)),
  });
  const box = await page.locator("#cpu-by-process .nsewdrag").boundingBox();
  const at = (share) => [box.x + box.width * share, box.y + box.height / 2];
  seen.whole = await state();
  await page.mouse.move(...at(0.25));
  await page.waitForSelector("#cpu-by-process .hoverlayer text");
  seen.hover = (await texts("#cpu-by-process .hoverlayer text")).join("|");
  await page.mouse.down();
  await page.mouse.move(...at(0.75), { steps: 4 });
  await page.mouse.up();
  await page.waitForFunction(() => new Set([...document.querySelectorAll(".timed .chart")].map((chart) => String(chart.layout.xaxis.range))).size === 1 && !document.querySelector("#show-all").disabled);
  seen.zoomed = await state();
  await page.mouse.dblclick(...at(0.5));
  await page.waitForSelector("#show-all:disabled");
  seen.unzoomed = await state();
  await page.locator("#cpu-by-process .legendtoggle").first().click();
  await page.waitForFunction(() => document.querySelector("#cpu-by-process .chart").data.some((series) => series.visible === "legendonly"));
  const before = await texts("#selection tbody td:first-child");
  await page.click("#selection th:first-child");
  seen.sorted = [before, await texts("#selection tbody td:first-child")];
}

(async () => {
  const executablePath = execFileSync("which", ["chromium"]).toString().trim();
  const browser = await chromium.launch({ executablePath, args });
  try {
    const page = await browser.newPage({ viewport: { width: 1300, height: Number(process.env.PAGE_HEIGHT ?? 900) } });
    page.setDefaultTimeout(120_000);
    const seen = { problems: [] };
    page.on("console", (message) => message.type() === "error" && seen.problems.push(message.text()));
    page.on("pageerror", (error) => seen.problems.push(String(error)));
    page.on("request", (request) => !request.isNavigationRequest() && !/^(data|blob):/.test(request.url()) && seen.problems.push(request.url()));
    await page.goto(pathToFileURL(file).href);
    await page.waitForSelector("body[data-drawn-ms]");
    if (picture) await page.screenshot({ path: picture });
    Object.assign(
      seen,
      await page.evaluate(() => ({
        title: document.querySelector("h1").textContent,
        sections: [...document.querySelectorAll("section")].map(({ id }) => id),
        findings: [...document.querySelectorAll("#findings a")].map((link) => [link.textContent, Boolean(document.querySelector(link.hash))]),
        images: document.querySelectorAll("img").length,
        lines: [...document.querySelectorAll("#trend-cpu .chart")].flatMap((chart) => chart.data.map(({ name, y }) => [name, y])),
        frames: [...document.querySelectorAll("#difference-flame .frames div")].map(({ title }) => title),
      })),
    );
    if (seen.sections.includes("cpu-by-process")) await useGraphs(page, seen);
    if (seen.sections.includes("samples-flame")) {
      await page.fill("#samples-flame input", "isprime");
      seen.found = await page.textContent("#samples-flame output");
    }
    console.log(JSON.stringify(seen));
  } finally {
    await browser.close();
  }
})();
