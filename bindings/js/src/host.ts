// What differs between Node and browsers. The package's entry points set it before anything else can run.

export interface Host {
  module: WebAssembly.Module;
  /** Makes a buffer that is about to be overwritten, and so need not be zeroed. */
  newBuffer(bytes: number): ArrayBuffer;
}

export let host: Host;

export function setHost(value: Host): void {
  host = value;
}
