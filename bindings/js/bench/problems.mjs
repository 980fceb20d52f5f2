// The shapes of the race: outer × channels × inner, normalised over the channels.
import { Random } from "../test/random.mjs";

/** @typedef {{ name: string, outer: number, channels: number, inner: number }} Problem */

const NAMED = new Map(Object.entries({
  "binary": "65536x2", "moe-router": "4096x8", "digits": "1024x10", "voc-nhwc": "66049x21",
  "swin-window": "9408x49", "coco": "8732x81", "bert-128": "1536x128", "vit-197": "2364x197",
  "bert-512": "6144x512", "imagenet-1": "1x1000", "imagenet-64": "64x1000", "decode-4k": "32x4096",
  "prefill-2k": "16384x2048", "vocab-32k": "1x32000", "vocab-152k": "1x151936", "vocab-batch": "128x50257",
  "one-row-16m": "1x16777216", "yolo-dfl": "1x16x33600", "voc-nchw": "1x21x66049", "ade-nchw": "1x150x16384",
  "axis0": "1x1024x1024", "narrow-inner": "512x256x3",
}));

/** @type {[leastChannels: number, mostChannels: number, hasInner: boolean][]} */
const FAMILIES = [[2, 127, false], [128, 9999, false], [10000, 2 ** 20, false], [2, 1024, true]];

/** @param {Problem} problem */
export function familyOf({ channels, inner }) {
  return inner > 1 ? "inner" : channels < 128 ? "short" : channels < 10000 ? "attention" : "vocabulary";
}

/** @type {(seed: number, count: number) => Problem[]} */
function draw(seed, count) {
  const random = new Random(seed);
  return FAMILIES.flatMap(([least, most, hasInner]) => Array.from({ length: count }, () => {
    const channels = random.size(least, most);
    const rows = Math.floor(random.size(Math.max(2 ** 12, 2 * channels), 2 ** 23) / channels);
    const inner = hasInner ? random.size(2, rows) : 1;
    return { name: "drawn", outer: Math.floor(rows / inner), channels, inner };
  }));
}

/**
 * The problems that a word of the command line stands for.
 * @type {(word: string, seed: number, count: number) => Problem[]}
 */
export function problemsOf(word, seed, count) {
  if (word === "f32") return [...NAMED.keys()].flatMap((name) => problemsOf(name, seed, count));
  if (word === "random") return draw(seed, count);
  const match = /^([1-9]\d*)x([1-9]\d*)(?:x([1-9]\d*))?$/.exec(NAMED.get(word) ?? word);
  if (match === null) {
    throw new Error(`'${word}' is not f32, random, OUTERxCHANNELS[xINNER] or one of ${[...NAMED.keys()].join(", ")}`);
  }
  const name = NAMED.has(word) ? word : "given";
  return [{ name, outer: Number(match[1]), channels: Number(match[2]), inner: Number(match[3] ?? 1) }];
}
