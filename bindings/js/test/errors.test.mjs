// Wrong arguments throw, name their cause and change nothing. Those marked for tsc must fail to compile as well.
import assert from "node:assert/strict";
import { test } from "node:test";

import { allocate, softmax } from "smxpack";

const memory = Float32Array.of(1, 2, 3, 4, 5, 6, 7), x = memory.subarray(0, 6);

/** @type {[() => unknown, ErrorConstructor, RegExp][]} */
const CASES = [
  // @ts-expect-error: not a typed array
  [() => softmax([1, 2]), TypeError, /x must be a Float32Array or a Float64Array, not Array/],
  // @ts-expect-error: integers
  [() => softmax(new Int32Array(2)), TypeError, /not Int32Array/],
  // @ts-expect-error: a shape in place of the options
  [() => softmax(x, [2, 3]), TypeError, /options must be of type object, not Array/],
  // @ts-expect-error: PyTorch's name
  [() => softmax(x, { dim: 0 }), TypeError, /there is no option dim; use shape, axis/],
  // @ts-expect-error: a number
  [() => softmax(x, { shape: 6 }), TypeError, /shape must be an array of numbers, not number/],
  // @ts-expect-error: a string
  [() => softmax(x, { axis: "0" }), TypeError, /axis must be of type number, not string/],
  // @ts-expect-error: a number
  [() => softmax(x, { flatten: 1 }), TypeError, /flatten must be of type boolean/],
  // @ts-expect-error: another type than x's
  [() => softmax(x, { out: new Float64Array(6) }), TypeError, /out must be of type Float32Array, not Float64Array/],
  // @ts-expect-error: integers
  [() => allocate(Int32Array, 1), TypeError, /Float32Array or Float64Array/],
  [() => softmax(x, { shape: [2, 4], out: x }), RangeError, /shape \[2, 4\] has 8 elements, but x has 6/],
  [() => softmax(x, { shape: [-2, -3] }), RangeError, /shape is -2/],
  [() => softmax(x, { shape: [1.5, 4] }), RangeError, /shape is 1.5/],
  [() => softmax(x, { shape: [2, 3], axis: 2 }), RangeError, /axis is 2, but must be a whole number from -2 to 1/],
  [() => softmax(x, { axis: -2 }), RangeError, /axis is -2/],
  [() => softmax(x, { axis: NaN }), RangeError, /axis is NaN/],
  [() => softmax(x, { temperature: 0, out: x }), RangeError, /temperature is 0/],
  [() => softmax(x, { temperature: 1e-60, out: x }), RangeError, /temperature is .*1e-60/],
  [() => softmax(x, { out: memory }), RangeError, /out has 7 elements, but x has 6/],
  [() => softmax(x, { out: memory.subarray(1) }), RangeError, /out overlaps x/],
  [() => allocate(Float32Array, -1), RangeError, /length is -1/],
  [() => allocate(Float32Array, 2 ** 30), RangeError, /no room for 4294967296 bytes/],
  [() => allocate(Float64Array, 2 ** 50), RangeError, /no room/],
];

for (const [call, type, message] of CASES) {
  test(String(call), () => {
    assert.throws(call, { name: type.name, message });
    assert.deepEqual([...memory], [1, 2, 3, 4, 5, 6, 7]);
    assert.deepEqual([...softmax(new Float32Array(2))], [0.5, 0.5]);
  });
}
