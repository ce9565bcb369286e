// The memory that all threads of a graph group share. It is posted to each of them once.
import type { Stream } from '../../backends/cuda/streams.js';
import { alignedFloats, CACHE_LINE } from '../../backends/native/addon.js';
import type { Floats } from '../../backends/native/kernels.js';
import { range } from '../../common/numbers.js';
import type { Range } from '../../common/ranges.js';
import type { Place } from '../../mpi/launch.js';
import type { OptimizerArrays } from '../../optimizers/optimizer.js';
import { type Counter, publish, sharedCounter } from '../../threadpool/counter.js';
import { type Mutex, sharedMutex } from '../../threadpool/mutex.js';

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
  /** What devices fetch: the weights, moved ahead by the look-ahead. */
  snapshot: A;
  /** Update u is summed in accumulator u mod 2, while the optimizer empties the other. */
  accumulators: A[];
  optimizer: OptimizerArrays<A>;
}

export interface SharedParameters extends State<Float32Array> {
  shards: Shard[];
  /** The range that this process's optimizer updates. */
  owned: Range;
  rankRanges: Range[];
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

/** Up to `count` ranges of nearly equal size that cover `size`, cut on cache lines. */
export function splitIntoShards(size: number, count: number): Range[] {
  const lines = Math.ceil(size / CACHE_LINE);
  const parts = Math.min(count, lines);
  const cut = (i: number): number => Math.min(size, Math.floor((lines * i) / parts) * CACHE_LINE);
  return range(parts).map((i) => ({ begin: cut(i), end: cut(i + 1) }));
}

/** The range that each rank owns. In a very small model, the last are empty. */
export function splitAmongRanks(size: number, ranks: number): Range[] {
  const parts = splitIntoShards(size, ranks);
  return range(ranks).map((rank) => parts[rank] ?? { begin: size, end: size });
}

/** Each rank's range is cut into `shardCount` shards. */
export function createSharedParameters(
  size: number,
  shardCount: number,
  optimizer: OptimizerArrays,
  place: Place = { rank: 0, size: 1 },
): SharedParameters {
  const flat = (length = size): Float32Array => alignedFloats(length, SharedArrayBuffer);
  const ranges = splitAmongRanks(size, place.size);
  const owned = ranges[place.rank];
  return {
    shards: ranges.flatMap((whole) =>
      splitIntoShards(whole.end - whole.begin, shardCount).map(({ begin, end }) => ({
        begin: whole.begin + begin,
        end: whole.begin + end,
        isForeign: whole !== owned,
        mutex: sharedMutex(),
        version: sharedCounter(),
        pushes: sharedCounter(),
      })),
    ),
    owned,
    rankRanges: ranges,
    inboxes: range(place.size - 1).map(() => flat(owned.end - owned.begin)),
    weights: flat(),
    snapshot: flat(),
    accumulators: [flat(), flat()],
    optimizer,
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

/** The moving average of the weights where one is kept, or else the weights. */
export function smoothedOf<A>({ weights, optimizer }: State<A>): A {
  return optimizer.average ?? weights;
}

export function accumulatorOf<A>({ accumulators }: State<A>, update: number): A {
  return accumulators[update % accumulators.length];
}
