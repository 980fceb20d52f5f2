// The package agrees with onnxruntime-web on both of ONNX's meanings of an axis.
import assert from "node:assert/strict";
import { test } from "node:test";

import { logSoftmax, softmax } from "smxpack";

import { onnxOperator } from "./onnx.mjs";
import { Random } from "./random.mjs";

for (const opset of [11, 13]) {
  for (const [operator, normalize] of Object.entries({ Softmax: softmax, LogSoftmax: logSoftmax })) {
    test(`${operator} of opset ${opset}`, async () => {
      const random = new Random(opset);
      for (const shape of [[1000], [37, 10], [2, 3, 4], [3, 21, 5, 67]]) {
        for (let axis = -shape.length; axis < shape.length; ++axis) {
          const x = random.logits(new Float32Array(shape.reduce((a, b) => a * b)));
          const onnx = await onnxOperator({ operator, opset, shape, axis });
          const expected = await onnx.run(x);
          await onnx.release();
          for (const [i, actual] of normalize(x, { shape, axis, flatten: opset < 13 }).entries()) {
            const tolerance = 2e-5 * (normalize === softmax ? actual : 1);
            assert(Math.abs(actual - (expected[i] ?? NaN)) <= tolerance, `[${shape}], axis ${axis}, element ${i}`);
          }
        }
      }
    });
  }
}
