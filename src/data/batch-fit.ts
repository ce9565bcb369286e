// mini-batch-fit: from the memory that a few small batches take, how many sentences fit in a device's.
import { range } from '../common/numbers.js';
import { sliceOf, type TextSlice } from './batch.js';
import { ATTENTION_STEP, type Fit } from './batching.js';
import type { Example } from './examples.js';

const MEGABYTE = 2 ** 20;
const SHORT = ATTENTION_STEP;
const LONG = 48;

interface FitRequest {
  /** An example from the corpus, whose form the probes take. */
  like: Pick<Example, 'sides' | 'links'>;
  workspaceMegabytes: number;
  /** The jobs that share a batch, each with that much memory. */
  jobs: number;
  /** The bytes that the gradient of each slice takes. */
  collectStats(slices: TextSlice[]): Promise<number[]>;
}

export async function fitBatches(request: FitRequest): Promise<{ fit: Fit; typicalWords: number }> {
  const { like, workspaceMegabytes, jobs } = request;
  const probe = (sentences: number, length: number): TextSlice => {
    const sides = like.sides.map(() => Array<number>(length).fill(0));
    return sliceOf(range(sentences).map((line) => ({ line, sides, links: like.links })));
  };
  const [few, many, long] = await request.collectStats([
    probe(3, SHORT),
    probe(6, SHORT),
    probe(2, LONG),
  ]);
  const perShortToken = (many - few) / (3 * SHORT);
  const perKey = Math.max(0, long - many) / (2 * LONG) / (LONG - SHORT);
  const fixed = few - 3 * SHORT * perShortToken;

  const room = workspaceMegabytes * MEGABYTE - fixed;
  if (room < LONG * perShortToken) {
    const least = Math.ceil((fixed + LONG * perShortToken) / MEGABYTE);
    throw new Error(
      `Option "workspace" must be at least ${least} for mini-batch-fit with this model`,
    );
  }
  const fit = { bytesPerToken: perShortToken, bytesPerKey: perKey, batchBytes: room * jobs };
  return { fit, typicalWords: (room * jobs) / (perShortToken + perKey * SHORT) };
}
