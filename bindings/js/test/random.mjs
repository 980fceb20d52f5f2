// Seeded random numbers, for the tests and the race.

export class Random {
  #state;

  /** @param {number} seed */
  constructor(seed) {
    this.#state = Math.imul(seed + 1, 0x9e3779b1) || 1;
  }

  /** Uniform in (0, 1), by xorshift. */
  uniform() {
    this.#state ^= this.#state << 13;
    this.#state ^= this.#state >>> 17;
    this.#state ^= this.#state << 5;
    return (this.#state >>> 0) / 2 ** 32;
  }

  /**
   * A whole number from `least` to `most`, each order of magnitude as likely as the next.
   * @param {number} least
   * @param {number} most
   */
  size(least, most) {
    return Math.floor(least * ((most + 1) / least) ** this.uniform());
  }

  /**
   * Fills an array from N(0, 3²).
   * @template {Float32Array | Float64Array} T
   * @param {T} array
   */
  logits(array) {
    for (let i = 0; i < array.length; ++i) {
      array[i] = 3 * Math.sqrt(-2 * Math.log(this.uniform())) * Math.cos(2 * Math.PI * this.uniform());
    }
    return array;
  }
}
