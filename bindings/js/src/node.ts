// The entry point in Node. It loads synchronously, so that require() works too.
import { readFileSync } from "node:fs";

import { setHost } from "./host.js";

setHost({
  module: new WebAssembly.Module(readFileSync(new URL("./smxpack.wasm", import.meta.url))),
  newBuffer: (bytes) => Buffer.allocUnsafeSlow(bytes).buffer,
});

export * from "./api.js";
