// The memory that all threads of a graph group share. It is posted to each of them once.
import type { Stream } from '../../backends/cuda/streams.js';
import { alignedFloats } from '../../backends/native/addon.js';
import type { Floats } from '../../backends/native/kernels.js';
import { range } from '../../common/numbers.js';
import type { Range } from '../../common/ranges.js';
import type { Layout } from '../../models/layout.js';
import type { Place } from '../../mpi/launch.js';
import type { Optimizer } from '../../optimizers/optimizer.js';
import type { StateArrays } from '../../optimizers/update-rule.js';
import { type Counter, publish, sharedCounter } from '../../threadpool/counter.js';
import { type Mutex, sharedMutex } from '../../threadpool/mutex.js';
import { partition } from './partition.js';

/** The same range of every flat array. */
export interface Shard extends Range {
  /** Whether another rank owns it. Then it only gathers this rank's pushes, and holds a copy of the snapshot. */
  isForeign: boolean;
  /** Guards the range. No thread holds two shards' mutexes at once. */
  mutex: Mutex;
  /** Updates applied to the range since the group started. Written under the mutex. */
  version: Counter;
  /** Pushes added to the range since its last update or recovery. Written under the mutex. */
  pushes: Counter;
  /** Where the range lives if that is a GPU, and not the flat arrays. */
  home?: {
    stream: Stream;
    addresses: State<number>;
    /** The address that another GPU's gradient is copied to before it is added. */
    inbox?: number;
  };
}

export interface State<A> {
  /** The true weights. Only the optimizer reads them while training runs. */
  weights: A;
  /** What devices fetch: the weights, moved ahead by the look-ahead, and rounded with quantize-bits. */
  snapshot: A;
  /** Update u is summed in accumulator u mod 2, while the optimizer empties the other. */
  accumulators: A[];
  optimizer: StateArrays<A>;
}

export interface SharedParameters extends State<Float32Array> {
  shards: Shard[];
  /** The range that each rank's optimizer updates, which may be empty. */
  rankRanges: Range[];
  /** This rank's. */
  owned: Range;
  /** One for each other rank, which receives that rank's gradient for the owned range. */
  inboxes: Float32Array[];
}

export function mapState<A, B>(state: State<A>, convert: (array: A) => B): State<B> {
  const optimizer = Object.entries(state.optimizer).map(([name, array]) => [name, convert(array)]);
  return {
    weights: convert(state.weights),
    snapshot: convert(state.snapshot),
    accumulators: state.accumulators.map((array) => convert(array)),
    optimizer: Object.fromEntries(optimizer),
  };
}

/** Each rank's range is cut into at most `shardCount` shards. */
export function createSharedParameters(
  { size }: Layout,
  shardCount: number,
  { arrays, wholeTensors }: Optimizer,
  place: Place = { rank: 0, size: 1 },
): SharedParameters {
  const flat = (length = size): Float32Array => alignedFloats(length, SharedArrayBuffer);
  const rankRanges = partition({ begin: 0, end: size }, place.size, wholeTensors);
  const owned = rankRanges[place.rank];
  return {
    shards: rankRanges.flatMap((ofRank) =>
      partition(ofRank, shardCount, wholeTensors)
        .filter(({ begin, end }) => begin < end)
        .map((part) => ({
          ...part,
          isForeign: ofRank !== owned,
          mutex: sharedMutex(),
          version: sharedCounter(),
          pushes: sharedCounter(),
        })),
    ),
    rankRanges,
    owned,
    inboxes: range(place.size - 1).map(() => flat(owned.end - owned.begin)),
    weights: flat(),
    snapshot: flat(),
    accumulators: [flat(), flat()],
    optimizer: arrays,
  };
}

export function partOf<A extends Floats>(flat: A, { begin, end }: Range): A {
  return flat.subarray(begin, end) as A;
}

/** Under the shard's mutex, once its snapshot has the update. */
export function publishUpdate(shard: Shard, update: number): void {
  publish(shard.pushes, 0);
  publish(shard.version, update + 1);
}

/** What outlasts an update, and a checkpoint holds. */
export function lastingArrays<A>({ weights, optimizer }: State<A>): A[] {
  return [weights, ...Object.values(optimizer)];
}

/** The moving average of the weights where one is kept, or else the weights. With quantize-bits, they are rounded. */
export function smoothedOf<A>({ weights, optimizer }: State<A>): A {
  return optimizer.quantized ?? optimizer.average ?? weights;
}

export function accumulatorOf<A>({ accumulators }: State<A>, update: number): A {
  return accumulators[update % accumulators.length];
}
