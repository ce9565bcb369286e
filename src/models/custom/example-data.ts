// Examples that are all in memory, as a source for training.
import { range } from '../../common/numbers.js';
import { deriveSeed, Random } from '../../common/random.js';
import type { Batch } from '../../data/batch.js';
import type { Pass } from '../../data/corpus.js';
import { batchOf, rowsOf, type Tree } from './tensor-trees.js';

export class ExampleData {
  readonly isStream = false;
  readonly size: number;

  constructor(
    private readonly examples: Tree,
    private readonly batchSize: number,
    private readonly shuffles: boolean,
  ) {
    this.size = rowsOf(examples);
  }

  /** The order depends on the seed and the epoch alone, so a resumed run has the same batches. */
  async *batches({ seed, epoch, skip }: Pass): AsyncGenerator<Batch<Tree>> {
    const rows = range(this.size);
    if (this.shuffles) new Random(deriveSeed(seed, 'shuffle', epoch)).shuffle(rows);
    for (let first = skip; first < this.size; first += this.batchSize)
      yield batchOf(this.examples, 1, rows.slice(first, first + this.batchSize))!;
  }

  startPosition(): string {
    return '';
  }

  close(): void {}
}
