// Drives Chromium for browser.py. Each line on stdin is a chain of Playwright calls on the page,
// such as [["locator", "h1"], ["innerText"]]; each line on stdout is its result.
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const { chromium } = createRequire(new URL("../../web/", import.meta.url))("playwright-core");
const browser = await chromium.launch({
  executablePath: process.argv[2],
  args: ["--disable-gpu", "--disable-quic"],
});
const page = await browser.newPage({ viewport: { width: 1280, height: 900 } });
const problems = [];

page.setDefaultTimeout(60_000);
page.on("pageerror", (error) => problems.push(error.stack));
page.on("dialog", (dialog) => problems.push(`dialog: ${dialog.message()}`) && dialog.dismiss());
page.on("console", (message) => problems.push(`console: ${message.text()}`));
page.on("request", (request) => {
  if (!request.isNavigationRequest()) problems.push(`request: ${request.url()}`);
});

for await (const line of createInterface({ input: process.stdin })) {
  let result = page;
  try {
    for (const [name, ...values] of JSON.parse(line)) {
      result = await (typeof result[name] === "function" ? result[name](...values) : result[name]);
    }
  } catch (error) {
    problems.push(error.message);
  }
  const isData =
    Array.isArray(result) || result?.constructor === Object || Object(result) !== result;
  console.log(JSON.stringify({ result: isData ? result : null, problems: problems.splice(0) }));
}
await browser.close();
