// Softmax in doubles, written the plain way, and the comparison of a result with it.
import assert from "node:assert/strict";

/** @typedef {Float32Array | Float64Array} Floats */

/**
 * Within about 2 ULP of a double, if subtracting the row's maximum is exact.
 * @type {(row: number[], isLog: boolean) => number[]}
 */
function referenceRow(row, isLog) {
  const max = row.reduce((a, b) => Math.max(a, b)), top = row.indexOf(max);
  const terms = row.map((x) => Math.exp(x - max));
  let rest = 0, excess = 0;
  for (const [i, term] of terms.entries()) {
    const addend = (i === top ? 0 : term) - excess, next = rest + addend;
    excess = next - rest - addend;
    rest = next;
  }
  return isLog ? row.map((x) => x - max - Math.log1p(rest)) : terms.map((term) => term / (1 + rest));
}

/**
 * Checks that `y` is within 8 ULP of the softmax of `x`, taken as outer × channels × inner.
 * @type {(x: Floats, y: Floats, channels: number, inner: number, isLog: boolean) => void}
 */
export function assertSoftmax(x, y, channels, inner, isLog) {
  assert.equal(y.constructor, x.constructor);
  assert.equal(y.length, x.length);
  const [epsilon, floor] = x instanceof Float32Array ? [2 ** -23, 2 ** -120] : [2 ** -52, 2 ** -1016];
  for (let row = 0; row < x.length / channels; ++row) {
    const first = Math.floor(row / inner) * channels * inner + (row % inner);
    const logits = Array.from({ length: channels }, (_, c) => x[first + c * inner] ?? NaN);
    for (const [c, expected] of referenceRow(logits, isLog).entries()) {
      const actual = y[first + c * inner] ?? NaN;
      const bound = Math.max(8 * epsilon * 2 ** Math.floor(Math.log2(Math.abs(expected))), floor);
      if (!(Math.abs(actual - expected) <= bound)) {
        assert.fail(`row ${row}, channel ${c} of ${channels} (inner ${inner}) is ${actual}, not ${expected}`);
      }
    }
  }
}
