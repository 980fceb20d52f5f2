// Times f32 softmax in this package, onnxruntime-web and tfjs-backend-wasm, on one thread.
import assert from "node:assert/strict";
import { parseArgs } from "node:util";

import "@tensorflow/tfjs-backend-wasm";
import * as tf from "@tensorflow/tfjs-core";
import { allocate, softmax } from "smxpack";

import { onnxOperator } from "../test/onnx.mjs";
import { Random } from "../test/random.mjs";
import { familyOf, problemsOf } from "./problems.mjs";

const USAGE = `scripts/race.sh javascript [OPTION]... [PROBLEM]...
A problem is f32 (the named shapes), random, a shape's name or OUTERxCHANNELS[xINNER]. The default is f32 random.
  --quick      spend a fifth of the time
  --seed N     draw the random shapes from this seed, and not from a fresh one
  --count N    draw this many shapes of each family (4)`;

/** @typedef {() => ArrayLike<number> | Promise<ArrayLike<number>>} Contender */

/**
 * TensorFlow.js normalises the last axis only, so its users transpose.
 * @type {(x: Float32Array, shape: [number, number, number]) => ArrayLike<number>}
 */
function tfjsSoftmax(x, [outer, channels, inner]) {
  const y = tf.tidy(() => inner === 1
    ? tf.softmax(tf.tensor(x, [outer, channels]))
    : tf.transpose(tf.softmax(tf.transpose(tf.tensor(x, [outer, channels, inner]), [0, 2, 1])), [0, 2, 1]));
  const result = y.dataSync();
  y.dispose();
  return result;
}

/**
 * Microseconds for a call of each contender: its fastest batch, the batches taken in turn.
 * @type {(contenders: Contender[], milliseconds: number) => Promise<number[]>}
 */
async function time(contenders, milliseconds) {
  const BATCH_MILLISECONDS = 4, LEAST_ROUNDS = 4;
  const best = contenders.map(() => Infinity);
  const end = performance.now() + milliseconds;
  for (let round = 0; round < LEAST_ROUNDS || performance.now() < end; ++round) {
    for (const [i, contender] of contenders.entries()) {
      const start = performance.now();
      let calls = 0, elapsed = 0;
      for (; elapsed < BATCH_MILLISECONDS; elapsed = performance.now() - start, ++calls) {
        const result = contender();
        if (result instanceof Promise) await result;
      }
      best[i] = Math.min(best[i] ?? Infinity, (1000 * elapsed) / calls);
    }
  }
  return best;
}

/** @type {(problem: import("./problems.mjs").Problem, milliseconds: number) => Promise<number[]>} */
async function race({ outer, channels, inner }, milliseconds) {
  const shape = inner === 1 ? [outer, channels] : [outer, channels, inner];
  const x = new Random(1).logits(new Float32Array(outer * channels * inner));
  const out = new Float32Array(x.length);
  const [residentX, residentOut] = allocate(Float32Array, x.length, x.length);
  residentX.set(x);
  const onnx = await onnxOperator({ operator: "Softmax", opset: 13, shape, axis: 1 });
  /** @type {Contender[]} */
  const contenders = [
    () => onnx.run(x),
    () => tfjsSoftmax(x, [outer, channels, inner]),
    () => softmax(x, { shape, axis: 1 }),
    () => softmax(x, { shape, axis: 1, out }),
    () => softmax(residentX, { shape, axis: 1, out: residentOut }),
  ];
  const expected = softmax(x, { shape, axis: 1 });
  for (const contender of contenders) {
    const y = await contender();
    // The peers' running sums drift by several percent on the longest rows.
    const tolerance = 1e-4 + channels * 1e-8;
    assert(expected.every((p, i) => Math.abs((y[i] ?? NaN) - p) <= tolerance * p), `${contender} disagrees`);
  }
  const times = await time(contenders, milliseconds);
  await onnx.release();
  return times;
}

/** @type {(name: string, shape: string, cells: string[]) => void} */
function printLine(name, shape, cells) {
  console.log(name.padEnd(14) + shape.padEnd(16) + cells.map((cell) => cell.padStart(11)).join(""));
}

/** @type {(name: string, rows: number[][]) => void} */
function printMeans(name, rows) {
  const mean = (/** @type {number} */ column) =>
    Math.exp(rows.reduce((sum, row) => sum + Math.log(row[column] ?? NaN), 0) / rows.length);
  printLine(name, `mean of ${rows.length}`, [...Array(5).fill(""), ...[0, 1, 2].map((i) => `${mean(i).toFixed(2)}x`)]);
}

const { values: options, positionals: words } = parseArgs({
  allowPositionals: true,
  options: {
    help: { type: "boolean" },
    quick: { type: "boolean" },
    seed: { type: "string", default: String(Date.now() % 100000) },
    count: { type: "string", default: "4" },
  },
});
if (options.help) {
  console.log(USAGE);
  process.exit(0);
}
assert(/^\d+$/.test(options.seed) && /^[1-9]\d*$/.test(options.count), "--seed and --count take whole numbers");
const sets = (words.length > 0 ? words : ["f32", "random"])
  .map((word) => problemsOf(word, Number(options.seed), Number(options.count)));

assert(await tf.setBackend("wasm"));
assert(tf.env().getBool("WASM_HAS_SIMD_SUPPORT") && !tf.env().getBool("WASM_HAS_MULTITHREAD_SUPPORT"));
tf.enableProdMode();
// Lets the engine optimise everyone's code before anything counts.
for (const problem of ["64x100", "16x16x16"].flatMap((word) => problemsOf(word, 0, 0))) await race(problem, 500);

console.log(`Node ${process.version}, seed ${options.seed}. Microseconds, then speed-ups over the faster peer.`);
console.log("The peers and 'new' copy an array in and return a new one; 'out' reuses one; 'no copy' uses allocate().");
const OURS = ["new", "out", "no copy"];
printLine("", "", ["ort-web", "tfjs", ...OURS, ...OURS]);
for (const problems of sets) {
  /** @type {Map<string, number[][]>} */
  const families = new Map();
  for (const problem of problems) {
    const times = await race(problem, options.quick ? 200 : 1000);
    const speedUps = times.slice(2).map((ours) => Math.min(...times.slice(0, 2)) / ours);
    families.set(familyOf(problem), [...(families.get(familyOf(problem)) ?? []), speedUps]);
    printLine(problem.name, `${problem.outer}x${problem.channels}x${problem.inner}`,
      [...times.map((t) => t.toFixed(1)), ...speedUps.map((s) => `${s.toFixed(2)}x`)]);
  }
  if (problems.length === 1) continue;
  for (const [family, rows] of families) printMeans(family, rows);
  printMeans("all", [...families.values()].flat());
  console.log();
}
