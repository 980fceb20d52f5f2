// What the package exports.
import { checkCount, readArguments, type SoftmaxOptions } from "./arguments.js";
import { Engine, type Floats, type FloatsConstructor } from "./engine.js";
import { runStaged, stagingEngine } from "./staging.js";

export type { Floats, SoftmaxOptions };

/** The plain array type of T's elements. */
export type Like<T extends Floats> = T extends Float32Array ? Float32Array : Float64Array;

const CACHE_LINE_BYTES = 64;

/** The engine behind each buffer that `allocate` has handed out views of. */
const engines = new WeakMap<ArrayBufferLike, Engine>();

function run<T extends Floats>(x: T, options: SoftmaxOptions, isLog: boolean): Like<T> {
  const job = readArguments(x, options, isLog);
  const { out } = options;
  const engine = out && engines.get(out.buffer);
  if (out === undefined || engine === undefined || out.buffer !== x.buffer) return runStaged(x, out, job) as Like<T>;
  if (x.length !== 0) engine.softmax(x, out, job.outer, job.channels, job.inner, job);
  return out as Like<T>;
}

/**
 * Turns logits into probabilities along one axis.
 *
 * @returns `options.out`, or a new array of the input's type.
 * @throws TypeError or RangeError for a wrong argument, before anything is written.
 */
export function softmax<T extends Floats>(x: T, options: SoftmaxOptions<Like<T>> = {}): Like<T> {
  return run(x, options, false);
}

/** As {@link softmax}, for the logarithms of the probabilities. */
export function logSoftmax<T extends Floats>(x: T, options: SoftmaxOptions<Like<T>> = {}): Like<T> {
  return run(x, options, true);
}

/**
 * Makes zeroed arrays in one WebAssembly memory, one for each length. A call copies nothing when its input and `out`
 * both come from one allocation. The arrays stay valid for good, and the garbage collector frees them together.
 *
 * @example
 * const [logits, probabilities] = allocate(Float32Array, 1000, 1000);
 * softmax(logits, { out: probabilities });
 */
export function allocate<C extends FloatsConstructor, Lengths extends number[]>(
  type: C,
  ...lengths: Lengths
): { [I in keyof Lengths]: Like<C["prototype"]> } {
  if (type?.name !== "Float32Array" && type?.name !== "Float64Array") {
    throw new TypeError("type must be the constructor Float32Array or Float64Array");
  }
  let bytes = 0;
  const offsets = lengths.map((length) => {
    checkCount("each length", length);
    const offset = bytes;
    bytes += Math.ceil((length * type.BYTES_PER_ELEMENT) / CACHE_LINE_BYTES) * CACHE_LINE_BYTES;
    return offset;
  });
  const engine = new Engine(bytes);
  engines.set(engine.buffer, engine);
  const arrays = offsets.map((offset, i) => new type(engine.buffer, engine.start + offset, lengths[i]));
  return arrays as { [I in keyof Lengths]: Like<C["prototype"]> };
}

/** Names the kernels in use: "wasmsimd". */
export function isaName(): string {
  return stagingEngine(0).isaName();
}
