// How values get between a replica and the shards, for each place that the two can be in.
//
// A replica has finished its last job or query whenever a transfer is used, so a shard's stream never waits for one.
import { cuda, type Mark } from '../../backends/cuda/addon.js';
import { GpuArray } from '../../backends/cuda/gpu-array.js';
import type { Stream } from '../../backends/cuda/streams.js';
import { requireLendable } from '../../backends/external-floats.js';
import type { Floats } from '../../backends/native/kernels.js';
import type { FlatKernels } from '../../optimizers/kernels.js';
import type { Replica } from '../../replicas/replica.js';
import { partOf, type Shard } from './shards.js';

/** What is left to do once the shard's mutex is free, on the replica's own stream. */
type AfterUnlock = (() => void) | void;

export interface Transfer {
  /** Under the shard's mutex: copies its array `from` into the replica's weights. */
  fetch(shard: Shard, from: Floats, kernels: FlatKernels<Floats>): AfterUnlock;
  /** Before the mutex is taken for a push. A job pushes every shard, going round from any of them. */
  prepare?(shard: Shard): void;
  /** Under the mutex: adds the replica's gradient to `accumulator`, and leaves it zeros. */
  push(shard: Shard, accumulator: Floats, kernels: FlatKernels<Floats>): AfterUnlock;
  /** The job will not push its other shards after all. */
  abandonPush?(): void;
}

/** Both are in host memory. */
function hostTransfer(replica: Replica): Transfer {
  return {
    fetch: (shard, from, kernels) => kernels.copy(partOf(replica.weights, shard), from),
    push: (shard, accumulator, kernels) =>
      kernels.addAndClear(accumulator, partOf(replica.gradients, shard)),
  };
}

/** Both are on GPUs. The shard's stream does the copying and the replica's waits for it, but no thread does. */
function peerTransfer({ weights, gradients }: Replica, { gpu }: Stream): Transfer {
  function afterThis(then?: () => void): AfterUnlock {
    const done = cuda().mark();
    return () => {
      cuda().follow(done);
      then?.();
    };
  }
  return {
    fetch(shard, from) {
      cuda().copyBetween(partOf(weights, shard), gpu, from, shard.home!.stream.gpu);
      return afterThis();
    },
    push(shard, accumulator, kernels) {
      const { stream, inbox } = shard.home!;
      const gradient = partOf(gradients, shard);
      if (stream.gpu === gpu) {
        kernels.addAndClear(accumulator, gradient);
        return afterThis();
      }
      const received = new GpuArray(inbox!, gradient.length);
      cuda().copyBetween(received, stream.gpu, gradient, gpu);
      const rest = afterThis(() => gradient.fill(0));
      cuda().combine(accumulator, 1, received, 1, accumulator);
      return rest;
    },
  };
}

/**
 * The replica is on a GPU and the shards are on the host. Values pass through pinned arrays, so that
 * no mutex is held while the GPU copies, and one shard crosses the bus while the host works on another.
 */
function offloadTransfer({ weights, gradients }: Replica, shards: Shard[]): Transfer {
  const pinned = new Map(
    shards.map((shard) => {
      const length = shard.end - shard.begin;
      requireLendable(length, 'A shard', 'Raise shards, or use Node 22 or later');
      return [shard, cuda().pinnedFloats(length)];
    }),
  );
  const downloads = new Map<Shard, Mark>();
  function startDownloads(first: number): void {
    for (const shard of [...shards.slice(first), ...shards.slice(0, first)]) {
      cuda().queueDownload(pinned.get(shard)!, partOf(gradients, shard));
      downloads.set(shard, cuda().mark());
    }
    gradients.fill(0);
  }
  return {
    fetch(shard, from, kernels) {
      kernels.copy(pinned.get(shard)!, from);
      return () => cuda().queueUpload(partOf(weights, shard), pinned.get(shard)!);
    },
    abandonPush() {
      for (const mark of downloads.values()) cuda().waitFor(mark);
      downloads.clear();
    },
    prepare(shard) {
      if (downloads.size === 0) startDownloads(shards.indexOf(shard));
      cuda().waitFor(downloads.get(shard)!);
      downloads.delete(shard);
    },
    push: (shard, accumulator, kernels) => kernels.addAndClear(accumulator, pinned.get(shard)!),
  };
}

export function transferBetween(replica: Replica, shards: Shard[]): Transfer {
  if (!replica.stream) return hostTransfer(replica);
  return shards[0].home ? peerTransfer(replica, replica.stream) : offloadTransfer(replica, shards);
}
