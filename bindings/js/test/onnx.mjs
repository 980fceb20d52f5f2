// One-node ONNX models in onnxruntime-web, for the tests and the race.
import * as ort from "onnxruntime-web";

ort.env.wasm.numThreads = 1;

/** @type {(value: bigint) => number[]} */
const varint = (value) => (value < 128n ? [Number(value)] : [Number(value & 127n) | 128, ...varint(value >> 7n)]);

/**
 * Encodes a field of a protocol buffer: an integer, a string, or a message made of the given fields.
 * @param {number} id
 * @param {number | string | number[][]} value
 * @returns {number[]}
 */
function field(id, value) {
  if (typeof value === "number") return [...varint(BigInt(id << 3)), ...varint(BigInt.asUintN(64, BigInt(value)))];
  const bytes = typeof value === "string" ? [...Buffer.from(value)] : value.flat();
  return [...varint(BigInt((id << 3) | 2)), ...varint(BigInt(bytes.length)), ...bytes];
}

/**
 * Returns a function that runs the operator, and one that frees it.
 * @param {{ operator: string, opset: number, shape: number[], axis: number }} model
 */
export async function onnxOperator({ operator, opset, shape, axis }) {
  // The numbers are those of the fields and enumerations in onnx.proto.
  const dims = shape.map((size) => field(1, [field(1, size)]));
  const type = field(2, [field(1, [field(1, 1), field(2, dims)])]);
  const attribute = field(5, [field(1, "axis"), field(3, axis), field(20, 2)]);
  const node = field(1, [field(1, "x"), field(2, "y"), field(4, operator), attribute]);
  const graph = field(7, [node, field(2, "graph"), field(11, [field(1, "x"), type]), field(12, [field(1, "y"), type])]);
  const model = Uint8Array.from([...field(1, 7), ...graph, ...field(8, [field(2, opset)])]);
  const session = await ort.InferenceSession.create(model, { executionProviders: ["wasm"] });
  return {
    /** @type {(x: Float32Array) => Promise<Float32Array>} */
    run: async (x) => {
      const { y } = await session.run({ x: new ort.Tensor("float32", x, shape) });
      return /** @type {Float32Array} */ (y?.data);
    },
    release: () => session.release(),
  };
}
