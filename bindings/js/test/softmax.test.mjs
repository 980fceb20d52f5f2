// What the package computes.
import assert from "node:assert/strict";
import { test } from "node:test";
import { runInNewContext } from "node:vm";

import { allocate, isaName, logSoftmax, softmax } from "smxpack";

import { Random } from "./random.mjs";
import { assertSoftmax } from "./reference.mjs";

/** @typedef {import("smxpack").Floats} Floats */

const product = (/** @type {number[]} */ sizes) => sizes.reduce((a, b) => a * b, 1);

test("the vector kernels run", () => assert.equal(isaName(), "wasmsimd"));

for (const Type of [Float32Array, Float64Array]) {
  for (const normalize of [softmax, logSoftmax]) {
    const isLog = normalize === logSoftmax, name = `${normalize.name} of ${Type.name}`;
    const masked = isLog ? -Infinity : 0, certain = isLog ? 0 : 1;

    /**
     * Floats even in a Float64Array, so that the reference's subtraction is exact.
     * @type {(random: Random, length: number) => Floats}
     */
    const draw = (random, length) => new Type(random.logits(new Float32Array(length)));

    test(`${name}: any shape and axis, with both meanings`, () => {
      const random = new Random(1);
      for (let trial = 0; trial < 200; ++trial) {
        const rank = random.size(1, 5), flatten = random.uniform() < 0.3;
        const shape = Array.from({ length: rank }, () => random.size(1, Math.floor(5000 ** (1 / rank))));
        const axis = Math.floor(random.uniform() * 2 * rank) - rank, first = (axis + rank) % rank;
        const inner = flatten ? 1 : product(shape.slice(first + 1));
        const offset = trial % 4 === 0 ? 1000 * (random.uniform() - 0.5) : 0;
        const x = draw(random, product(shape)).map((logit) => Math.fround(logit + offset));
        assertSoftmax(x, normalize(x, { shape, axis, flatten }), product(shape.slice(first)) / inner, inner, isLog);
      }
    });

    test(`${name}: tensors of many blocks get the same bits on every route`, () => {
      /** @type {[number, number, number][]} */
      const shapes = [[9001, 10, 1], [75, 1001, 1], [7, 12345, 1], [2, 300001, 1], [101, 256, 3], [2, 21, 4099]];
      for (const shape of shapes) {
        const x = draw(new Random(2), product(shape)), before = x.slice();
        const y = normalize(x, { shape, axis: 1 });
        assertSoftmax(x, y, shape[1], shape[2], isLog);
        const [resident, neighbour] = allocate(Type, x.length, x.length), [stranger] = allocate(Type, x.length);
        resident.set(x);
        const copy = x.slice();
        /** @type {[Floats, Floats][]} */
        const routes = [
          [x, new Type(x.length)], [copy, copy], [x, stranger], [resident, new Type(x.length)],
          [resident, stranger], [resident, neighbour], [resident, resident],
        ];
        for (const [input, out] of routes) {
          if (out !== input) out.fill(NaN);
          assert.equal(normalize(input, { shape, axis: 1, out }), out);
          assert.deepEqual(out, y);
        }
        assert.deepEqual(x, before);
      }
    });

    test(`${name}: special rows`, () => {
      const x = Type.of(-Infinity, -Infinity, 3, -Infinity, NaN, 1, Infinity, 1), shape = [4, 2];
      const others = [certain, masked, NaN, NaN, NaN, NaN];
      const values = (/** @type {Floats} */ y) => Array.from(y, (value) => value + 0);
      assert.deepEqual(values(normalize(x, { shape })), [masked, masked, ...others]);
      assert.deepEqual(values(normalize(x, { shape, maskedRowsNaN: true })), [NaN, NaN, ...others]);
    });

    test(`${name}: temperature`, () => {
      for (const [channels, inner] of /** @type {const} */ ([[1, 1], [5, 1], [500, 1], [70000, 1], [9, 3], [40, 50]])) {
        const x = draw(new Random(3), 3 * channels * inner);
        const y = normalize(x, { shape: [3, channels, inner], axis: 1, temperature: 0.25 });
        assertSoftmax(x.map((logit) => 4 * logit), y, channels, inner, isLog);
      }
    });

    test(`${name}: empty tensors and rank 0`, () => {
      for (const shape of [[0], [0, 3], [3, 0], [2 ** 40, 0]]) {
        const [resident] = allocate(Type, 0);
        assert.deepEqual(normalize(new Type(0), { shape }), new Type(0));
        assert.equal(normalize(resident, { shape, out: resident }), resident);
      }
      assert.equal(normalize(Type.of(7), { shape: [] })[0], certain);
    });
  }
}

test("a dominant class keeps its log-probability", () => {
  assert.equal(logSoftmax(Float32Array.of(0, -23))[0]?.toPrecision(5), "-1.0262e-10");
});

test("views, shared memory and arrays of another realm work", () => {
  const expected = softmax(Float32Array.of(1, 2, 3));
  const shared = new Float32Array(new SharedArrayBuffer(36));
  for (const memory of [new Float32Array(9), shared, ...allocate(Float32Array, 9)]) {
    memory.set([9, 1, 2, 3, 9, 9, 9, 9, 9]);
    softmax(memory.subarray(1, 4), { shape: Int32Array.of(1, 3), out: memory.subarray(4, 7) });
    assert.deepEqual([...memory], [9, 1, 2, 3, ...expected, 9, 9]);
  }
  assert.deepEqual(softmax(runInNewContext("Float32Array.of(1, 2, 3)")), expected);
});

test("results and allocated arrays outlive later calls", () => {
  const [resident] = allocate(Float64Array, 2);
  const result = softmax(resident);
  assert.equal(result.buffer.byteLength, 16);
  resident.set([1, 2]);
  allocate(Float32Array, 1 << 24);
  softmax(new Float32Array(1 << 22));
  assert.deepEqual([...resident, ...result], [1, 2, 0.5, 0.5]);
});

test("arrays beyond 2 GiB of a memory work", () => {
  const [, x] = allocate(Float32Array, 2 ** 29, 1000);
  assertSoftmax(new Float32Array(1000), softmax(x, { out: x }), 1000, 1, false);
});

test("arrays of one allocation are not copied", (context) => {
  const [x, out] = allocate(Float32Array, 100, 100);
  const set = context.mock.method(Object.getPrototypeOf(Float32Array.prototype), "set");
  softmax(x, { out });
  assert.equal(set.mock.callCount(), 0);
  softmax(x);
  assert.equal(set.mock.callCount(), 2);
});
