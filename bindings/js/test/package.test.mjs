// The packed package, installed in a project of its own: from Node, from TypeScript, and its example page in Chromium.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFile, rmSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { extname, join } from "node:path";
import { after, before, test } from "node:test";

import { chromium } from "playwright-core";

const source = join(import.meta.dirname, "..");
const project = mkdtempSync(join(tmpdir(), "smxpack-"));
const installed = join(project, "node_modules/smxpack");

/** @type {(program: string, ...args: string[]) => string} */
const run = (program, ...args) => execFileSync(program, args, { cwd: project, encoding: "utf8" }).trim();

before(() => {
  writeFileSync(join(project, "package.json"), "{}");
  const archive = run("npm", "pack", "--silent", "--ignore-scripts", source);
  run("npm", "install", "--offline", "--no-audit", `./${archive}`);
});
after(() => rmSync(project, { recursive: true }));

test("the module is under 200 KB", () => assert(statSync(join(installed, "dist/smxpack.wasm")).size < 200_000));

test("Node imports and requires it", () => {
  const call = "console.log(softmax(new Float32Array(4)).join())", expected = "0.25,0.25,0.25,0.25";
  assert.equal(run("node", "--input-type=module", "-e", `import { softmax } from "smxpack"; ${call}`), expected);
  assert.equal(run("node", "-e", `const { softmax } = require("smxpack"); ${call}`), expected);
});

test("TypeScript finds its types", () => {
  writeFileSync(join(project, "use.mts"), `
    import { allocate, logSoftmax, softmax } from "smxpack";
    const [x, out] = allocate(Float64Array, 6, 6);
    export const y: Float64Array = logSoftmax(x, { shape: [2, 3], axis: 0, out });
    // @ts-expect-error
    export const wrong: Float32Array = softmax(x);`);
  run(join(source, "node_modules/.bin/tsc"), "--strict", "--noEmit", "--module", "nodenext", "use.mts");
});

test("the example page runs in Chromium", async (context) => {
  const server = createServer((request, response) => {
    const path = new URL(request.url ?? "", "http://localhost").pathname;
    const type = { ".html": "text/html", ".js": "text/javascript" }[extname(path)] ?? "application/octet-stream";
    readFile(join(installed, path), (error, data) => {
      response.writeHead(error ? 404 : 200, { "Content-Type": type }).end(data);
    });
  }).listen(0, "127.0.0.1");
  context.after(() => server.close());
  await once(server, "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());

  const executablePath = process.env.CHROMIUM ?? run("which", "chromium");
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
  context.after(() => browser.close());
  const page = await browser.newPage();
  /** @type {Error[]} */
  const errors = [];
  page.on("pageerror", (error) => errors.push(error));
  const column = (/** @type {number} */ n) => page.locator(`tbody td:nth-child(${n})`).allTextContents();

  await page.goto(`http://127.0.0.1:${port}/example/index.html`);
  await page.getByText("Kernels: wasmsimd").waitFor();
  assert.deepEqual(await column(2), ["0.65900", "0.24243", "0.098566", "0.0000"]);
  await page.getByLabel("Logits").fill("0, -23");
  assert.deepEqual(await column(3), ["-1.0262e-10", "-23.000"]);
  await page.getByLabel("Temperature").fill("23");
  assert.deepEqual(await column(2), ["0.73106", "0.26894"]);
  await page.getByLabel("Temperature").fill("0");
  assert.match(await page.getByRole("alert").innerText(), /RangeError: temperature is 0/);
  assert.deepEqual(errors, []);
});
