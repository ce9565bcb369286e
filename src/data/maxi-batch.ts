// From the pairs of a maxi-batch to its batches. That needs nothing from other maxi-batches, so any thread can do it.
import { deriveSeed, Random } from '../common/random.js';
import { type Counter, read as readCounter } from '../threadpool/counter.js';
import { cutByLength, dealOut, type Fit, sortedByLength } from './batching.js';
import { isTurned, turned } from './both-directions.js';
import { countDrops, type DropCounts } from './drops.js';
import { crop, type Example, lengthOf, resample } from './examples.js';
import type { CorpusOptions } from './options.js';
import {
  formOf,
  gather,
  longestSides,
  pack,
  type PackedExamples,
  rowLength,
  unpack,
} from './packed-examples.js';
import type { Sampler } from './vocabulary.js';

/** Each random choice is seeded by its place in the epoch, so that a pass can begin anywhere. */
export interface CutRequest {
  seed: number;
  epoch: number;
  /** The place of the maxi-batch's first pair in the epoch's order. */
  offset: number;
  fit?: Fit;
  /** How many slices a batch is going to be split into. */
  slices: number;
  /** Becomes 1 when the pass is left. SentencePiece can take minutes, for which no save should wait. */
  ended: Counter;
}

export function throwIfEnded({ ended }: CutRequest): void {
  if (readCounter(ended)) throw new Error('The pass has ended');
}

/** A maxi-batch's batches, in the order of training. Nothing in it is an object for each batch or sentence. */
export interface CutMaxiBatch {
  /** With those that were dropped. */
  pairs: number;
  drops: DropCounts;
  /** Batch after batch, and within a batch slice after slice. */
  examples: PackedExamples;
  /** For each row of `examples`, which of the maxi-batch's pairs it is. */
  places: Int32Array;
  /** The rows of `examples` batch after batch, but within a batch as they were sorted. */
  sorted: Int32Array;
  /** Slice s is the rows from `sliceStarts[s]` up to `sliceStarts[s + 1]`. */
  sliceStarts: Int32Array;
  /** Batch b is the slices from `batchStarts[b]` up to `batchStarts[b + 1]`. */
  batchStarts: Int32Array;
}

/** The pairs that are trained on. Number i is row `rows[i]` of pack `packOf[i]`. */
interface Usable {
  packs: PackedExamples[];
  packOf: number[];
  rows: number[];
  places: number[];
}

/** Drops, samples, turns and crops. Only a pair that changes is unpacked. */
function prepare(
  read: PackedExamples,
  longest: Int32Array,
  request: CutRequest,
  options: CorpusOptions,
  samplers: (Sampler | undefined)[],
): Usable {
  const { seed, epoch, offset } = request;
  const { 'max-length': maxLength, 'max-length-crop': crops } = options;
  const samples = samplers.some(Boolean);
  const sampling = deriveSeed(seed, 'sampling', epoch);
  const changed: Example[] = [];
  const packOf: number[] = [];
  const rows: number[] = [];
  const places: number[] = [];
  for (let place = 0; place < longest.length; place++) {
    const isLong = longest[place] > maxLength;
    if (longest[place] === 0 || (isLong && !crops)) continue;
    const turns = isTurned(read.lines[place], epoch, options);
    if (samples || isLong || turns) {
      throwIfEnded(request);
      let example = unpack(read, place);
      if (samples)
        example = resample(example, samplers, new Random(deriveSeed(sampling, offset + place)));
      if (!crops && lengthOf(example) > maxLength) continue;
      if (turns) example = turned(example);
      packOf.push(1);
      rows.push(changed.length);
      changed.push(crop(example, maxLength, options['right-left']));
    } else {
      packOf.push(0);
      rows.push(place);
    }
    places.push(place);
  }
  return { packs: [read, pack(changed, formOf(read))], packOf, rows, places };
}

function lengthsOn(side: number, { packs, packOf, rows }: Usable): Int32Array {
  const columns = packs.map(({ sides }) => sides.at(side)!);
  const lengths = new Int32Array(rows.length);
  for (let i = 0; i < rows.length; i++) lengths[i] = rowLength(columns[packOf[i]], rows[i]);
  return lengths;
}

/** Copies the examples into the order of the slices, so that a slice is one stretch of each array. */
function layOut(
  usable: Usable,
  batches: number[][],
  slicesOf: (batch: number[]) => number[][],
): Omit<CutMaxiBatch, 'pairs' | 'drops'> {
  const count = usable.rows.length;
  const [packOf, rows, places, sorted, rowOf] = Array.from(
    { length: 5 },
    () => new Int32Array(count),
  );
  const sliceStarts = [0];
  const batchStarts = [0];
  let row = 0;
  for (const batch of batches) {
    const first = row;
    for (const slice of slicesOf(batch)) {
      for (const sentence of slice) {
        packOf[row] = usable.packOf[sentence];
        rows[row] = usable.rows[sentence];
        places[row] = usable.places[sentence];
        rowOf[sentence] = row++;
      }
      sliceStarts.push(row);
    }
    batchStarts.push(sliceStarts.length - 1);
    for (let i = 0; i < batch.length; i++) sorted[first + i] = rowOf[batch[i]];
  }
  return {
    examples: gather(usable.packs, rows, packOf),
    places,
    sorted,
    sliceStarts: Int32Array.from(sliceStarts),
    batchStarts: Int32Array.from(batchStarts),
  };
}

export function cutMaxiBatch(
  read: PackedExamples,
  request: CutRequest,
  options: CorpusOptions,
  samplers: (Sampler | undefined)[],
): CutMaxiBatch {
  const { seed, epoch, offset, fit, slices } = request;
  throwIfEnded(request);
  const longest = longestSides(read);
  const usable = prepare(read, longest, request, options, samplers);
  const source = lengthsOn(0, usable);
  const target = lengthsOn(-1, usable);
  const sorted = sortedByLength({ source, target }, options['maxi-batch-sort']);
  const batches = cutByLength(sorted, { source, target }, { ...options, fit });
  if (options.shuffle !== 'none')
    new Random(deriveSeed(seed, 'batches', epoch, offset)).shuffle(batches);
  // This counts a language model's words twice, which changes no comparison.
  const wordsIn = (sentence: number): number => source[sentence] + target[sentence];
  return {
    pairs: longest.length,
    drops: countDrops(longest, options),
    ...layOut(usable, batches, (batch) => dealOut(batch, wordsIn, Math.min(slices, batch.length))),
  };
}
