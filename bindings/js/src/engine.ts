// Instances of the WebAssembly module. Each has a memory of its own, which the garbage collector frees with it.
import { host } from "./host.js";

export type Floats = Float32Array | Float64Array;
export type FloatsConstructor = Float32ArrayConstructor | Float64ArrayConstructor;

/** How rows are normalised. */
export interface Settings {
  isLog: boolean;
  maskedRowsNaN: boolean;
  temperature: number;
}

interface Exports {
  memory: WebAssembly.Memory;
  _initialize(): void;
  smx_last_error(): number;
  smx_isa_name(): number;
  softmax(
    elementSize: number, x: number, y: number, outer: number, channels: number, inner: number,
    isLog: boolean, maskedRowsNaN: boolean, temperature: number,
  ): number;
}

const PAGE_BYTES = 65536;

export class Engine {
  readonly #exports = new WebAssembly.Instance(host.module).exports as unknown as Exports;
  /** The memory. It never grows again, so views of it stay valid. */
  readonly buffer: ArrayBuffer;
  /** Where the room for tensors starts in `buffer`. */
  readonly start = this.#exports.memory.buffer.byteLength;

  /** Makes room for `capacity` bytes of tensors. */
  constructor(readonly capacity: number) {
    try {
      this.#exports.memory.grow(Math.ceil(capacity / PAGE_BYTES));
    } catch (cause) {
      throw new RangeError(`WebAssembly has no room for ${capacity} bytes; a memory holds under 4 GiB`, { cause });
    }
    this.buffer = this.#exports.memory.buffer;
    this.#exports._initialize();
  }

  /** Normalises outer × channels × inner numbers over the channels. `x` and `y` are views of `buffer`. */
  softmax(x: Floats, y: Floats, outer: number, channels: number, inner: number, settings: Settings): void {
    const status = this.#exports.softmax(
      x.BYTES_PER_ELEMENT, x.byteOffset, y.byteOffset, outer, channels, inner,
      settings.isLog, settings.maskedRowsNaN, settings.temperature,
    );
    if (status !== 0) throw new RangeError(this.#stringAt(this.#exports.smx_last_error()).replaceAll("options->", ""));
  }

  isaName(): string {
    return this.#stringAt(this.#exports.smx_isa_name());
  }

  #stringAt(address: number): string {
    const bytes = new Uint8Array(this.buffer, address);
    return new TextDecoder().decode(bytes.subarray(0, bytes.indexOf(0)));
  }
}
