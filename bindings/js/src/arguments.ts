// Checks a call's arguments, and collapses its shape to outer × channels × inner.
import type { Floats, Settings } from "./engine.js";

export interface SoftmaxOptions<T extends Floats = Floats> {
  /** The dimensions of the row-major input. By default it is one row. */
  shape?: ArrayLike<number> | undefined;
  /** The dimension to normalise over, counted from the end if negative. By default the last. */
  axis?: number | undefined;
  /** Normalises over `axis` and all later dimensions together, as ONNX does before opset 13. */
  flatten?: boolean | undefined;
  /** A positive number that divides the logits first. By default 1. */
  temperature?: number | undefined;
  /** A row that is all -Infinity gives NaN, as in ONNX Runtime, and not zeros (logSoftmax: not -Infinity). */
  maskedRowsNaN?: boolean | undefined;
  /** Receives the result in place of a new array. It may be the input itself, but may not otherwise overlap it. */
  out?: T | undefined;
}

export interface Job extends Settings {
  outer: number;
  channels: number;
  inner: number;
}

const OPTION_NAMES = new Set(["shape", "axis", "flatten", "temperature", "maskedRowsNaN", "out"]);

/** The name of a value's type. Unlike instanceof, it also knows arrays from other frames and test sandboxes. */
function typeName(value: unknown): string {
  if (ArrayBuffer.isView(value)) return (value as Floats)[Symbol.toStringTag];
  return value === null ? "null" : Array.isArray(value) ? "Array" : typeof value;
}

function checkType(name: string, value: unknown, expected: string): void {
  if (typeName(value) !== expected) throw new TypeError(`${name} must be of type ${expected}, not ${typeName(value)}`);
}

export function checkCount(name: string, value: unknown): asserts value is number {
  checkType(name, value, "number");
  if (!Number.isSafeInteger(value) || (value as number) < 0) {
    throw new RangeError(`${name} is ${value}, but must be a whole number from 0 up`);
  }
}

function checkOut(x: Floats, out: Floats): void {
  checkType("out", out, typeName(x));
  if (out.length !== x.length) throw new RangeError(`out has ${out.length} elements, but x has ${x.length}`);
  if (out.buffer !== x.buffer) return;
  const distance = Math.abs(out.byteOffset - x.byteOffset);
  if (distance !== 0 && distance < x.byteLength) throw new RangeError("out overlaps x without being the same elements");
}

function collapse(length: number, shape: ArrayLike<number>, axis: number, flatten: boolean): [number, number, number] {
  if (typeof shape !== "object" || typeof shape?.length !== "number") {
    throw new TypeError(`shape must be an array of numbers, not ${typeName(shape)}`);
  }
  checkType("axis", axis, "number");
  const rank = Math.max(shape.length, 1);
  if (!Number.isInteger(axis) || axis < -rank || axis >= rank) {
    throw new RangeError(`axis is ${axis}, but must be a whole number from ${-rank} to ${rank - 1}`);
  }
  const first = axis < 0 ? axis + rank : axis;
  let outer = 1, channels = 1, inner = 1;
  for (let d = 0; d < shape.length; ++d) {
    const size = shape[d];
    checkCount("each entry of shape", size);
    if (d < first) outer *= size;
    else if (d === first || flatten) channels *= size;
    else inner *= size;
  }
  const count = outer * channels * inner;
  if (count !== length) {
    throw new RangeError(`shape [${Array.from(shape).join(", ")}] has ${count} elements, but x has ${length}`);
  }
  return [outer, channels, inner];
}

export function readArguments(x: Floats, options: SoftmaxOptions, isLog: boolean): Job {
  const type = typeName(x);
  if (type !== "Float32Array" && type !== "Float64Array") {
    throw new TypeError(`x must be a Float32Array or a Float64Array, not ${type}`);
  }
  checkType("options", options, "object");
  for (const name in options) {
    if (!OPTION_NAMES.has(name)) throw new TypeError(`there is no option ${name}; use ${[...OPTION_NAMES].join(", ")}`);
  }
  const { shape = [x.length], axis = -1, flatten = false, temperature = 1, maskedRowsNaN = false, out } = options;
  checkType("flatten", flatten, "boolean");
  checkType("maskedRowsNaN", maskedRowsNaN, "boolean");
  checkType("temperature", temperature, "number");
  if (!(temperature > 0 && temperature < Infinity)) {
    throw new RangeError(`temperature is ${temperature}, but must be positive and finite`);
  }
  if (out !== undefined) checkOut(x, out);
  const [outer, channels, inner] = collapse(x.length, shape, axis, flatten);
  return { outer, channels, inner, isLog, maskedRowsNaN, temperature };
}
