// The route of ordinary arrays, which WebAssembly cannot address. They pass through its memory a block at a time, so
// that the copies stay in the cache and a tensor of many rows needs little room.
import type { Job } from "./arguments.js";
import { Engine, type Floats, type FloatsConstructor } from "./engine.js";
import { host } from "./host.js";

const BLOCK_BYTES = 1 << 17;
const LONGEST_DOUBLED_BYTES = 1 << 26;

let shared: Engine | undefined;

/** The shared engine, with room for at least `bytes`. */
export function stagingEngine(bytes: number): Engine {
  if (shared === undefined || shared.capacity < bytes) {
    // Pages cost nothing until they are touched, and headroom spares rows that keep growing an engine each.
    shared = new Engine(Math.max(bytes, Math.min(2 * bytes, 2 ** 31), 8 * BLOCK_BYTES));
  }
  return shared;
}

export function runStaged(x: Floats, out: Floats | undefined, job: Job): Floats {
  const { outer, channels, inner } = job;
  const Type: FloatsConstructor = x.BYTES_PER_ELEMENT === 4 ? Float32Array : Float64Array;
  const y = out ?? new Type(host.newBuffer(x.byteLength));
  if (x.length === 0) return y;
  const slice = channels * inner, sliceBytes = slice * x.BYTES_PER_ELEMENT;
  const step = Math.min(outer, Math.ceil(BLOCK_BYTES / sliceBytes));
  // A row of vocabulary size takes one pass less if its logits outlive the first. Other work is faster in place.
  const gap = inner === 1 && channels > 4096 && sliceBytes <= LONGEST_DOUBLED_BYTES ? step * sliceBytes : 0;
  const engine = stagingEngine(gap + step * sliceBytes);
  const logits = new Type(engine.buffer, engine.start, step * slice);
  const results = new Type(engine.buffer, engine.start + gap, step * slice);
  for (let first = 0; first < outer; first += step) {
    const count = Math.min(step, outer - first);
    logits.set(count === outer ? x : x.subarray(first * slice, (first + count) * slice));
    engine.softmax(logits, results, count, channels, inner, job);
    y.set(count === step ? results : results.subarray(0, count * slice), first * slice);
  }
  return y;
}
