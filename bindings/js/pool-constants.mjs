// Moves a WebAssembly module's vector constants into globals, in place. The compiler spells each one out in 18 bytes
// wherever it is used, which comes to over a third of the file; reading a global takes two or three.
import { execFileSync } from "node:child_process";

const file = process.argv[2] ?? "";
const text = execFileSync("wasm-dis", [file], { encoding: "utf8", maxBuffer: Infinity });

/** @type {Map<string, string>} */
const names = new Map();
const pooled = text.replace(/\(v128\.const [^)]*\)/g, (constant) => {
  if (!names.has(constant)) names.set(constant, `$constant${names.size}`);
  return `(global.get ${names.get(constant)})`;
});
const globals = [...names].map(([constant, name]) => `(global ${name} v128 ${constant})`).join("\n");
const input = pooled.replace("(memory ", () => `${globals}\n(memory `);
execFileSync("wasm-as", ["-", "--enable-simd", "--output", file], { input });
