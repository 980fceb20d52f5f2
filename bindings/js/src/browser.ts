// The entry point in pages and workers. Bundlers know this form of URL, and take the file along.
import { setHost } from "./host.js";

const response = await fetch(new URL("./smxpack.wasm", import.meta.url));
if (!response.ok) throw new Error(`smxpack could not load ${response.url}: status ${response.status}`);

setHost({
  // Streaming compilation would refuse a server that does not know the file's media type.
  module: await WebAssembly.compile(await response.arrayBuffer()),
  newBuffer: (bytes) => new ArrayBuffer(bytes),
});

export * from "./api.js";
