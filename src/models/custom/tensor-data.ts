// A user's batches of tensors, as a source for training.
import { tf } from '../../backends/tf.js';
import { inContext } from '../../common/errors.js';
import { range } from '../../common/numbers.js';
import { unlessAborted } from '../../common/signals.js';
import type { Batch } from '../../data/batch.js';
import type { Pass } from '../../data/corpus.js';
import { batchOf, rowsOf, type Tree, treeOf } from './tensor-trees.js';
import type { Tensors } from './variables-model.js';

/** What is used of a `tf.data.Dataset`. */
export interface Dataset {
  iterator(): Promise<{ next(): Promise<IteratorResult<unknown>> }>;
}

type Epoch = Iterable<Tensors> | AsyncIterable<Tensors> | Dataset;

/** The batches of every epoch, or a function from an epoch's number to them. */
export type TrainingData = Epoch | ((epoch: number) => Epoch | Promise<Epoch>);

/** A Dataset's tensors are its reader's to dispose of. Any other may be given again in the next epoch. */
export async function* itemsOf(epoch: Epoch): AsyncGenerator<Tensors> {
  if (!('iterator' in epoch)) return yield* epoch;
  const iterator = await epoch.iterator();
  for (let item; !(item = await iterator.next()).done;) {
    try {
      yield item.value as Tensors;
    } finally {
      tf.dispose(item.value as Tensors);
    }
  }
}

/** @internal */
export class TensorData {
  /** A generator can be read only once. */
  readonly isStream: boolean;

  /** `prepare` throws for a batch that does not fit the model. `role` names the data in errors. */
  constructor(
    private readonly data: TrainingData,
    private readonly prepare: (batch: Tree) => Tree = (batch) => batch,
    private readonly role = 'data',
  ) {
    const kinds = [Symbol.iterator, Symbol.asyncIterator, 'iterator'];
    if (typeof data !== 'function' && !kinds.some((kind) => kind in Object(data)))
      throw new Error(
        `"${role}" must be an iterable of batches, a tf.data.Dataset, or a function that gives one`,
      );
    this.isStream = 'next' in Object(data);
  }

  async *batches({ epoch, skip, signal }: Pass): AsyncGenerator<Batch<Tree>> {
    const { data } = this;
    let count = 0;
    let seen = 0;
    let items: AsyncGenerator<Tensors> | undefined;
    try {
      items = itemsOf(await unlessAborted(typeof data === 'function' ? data(epoch) : data, signal));
      for (let item; !(item = await unlessAborted(items.next(), signal)).done; count++) {
        const tree = this.prepare(treeOf(item.value));
        const rows = rowsOf(tree);
        const batch = batchOf(tree, seen + 1, range(rows).slice(Math.max(0, skip - seen)));
        if (batch) yield batch;
        seen += rows;
      }
    } catch (error) {
      throw error === signal?.reason
        ? error
        : inContext(`Batch ${count + 1} of epoch ${epoch}`, error);
    } finally {
      // Not waited for, since it waits in turn for a batch that may never come.
      items?.return(undefined).catch(() => {});
    }
    if (count === 0) throw new Error(`"${this.role}" has no batch for epoch ${epoch}`);
  }

  startPosition(): string {
    return '';
  }

  close(): void {}
}
