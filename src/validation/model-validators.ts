// Measures a custom model on its validation data: the loss, and the metrics that it was compiled with.
import { crc32 } from 'node:zlib';
import { inContext } from '../common/errors.js';
import { sum } from '../common/numbers.js';
import type { Batch } from '../data/batch.js';
import type { Pass } from '../data/corpus.js';
import type { ModelMetric } from '../models/custom/compiled-metrics.js';
import type { Measured, Query } from '../models/custom/custom-model.js';
import { rowsOf, type Tree } from '../models/custom/tensor-trees.js';
import type { Measurement } from './measurement.js';
import type { BuiltInMetrics, Candidate } from './validators.js';

/** The devices are given about this much data at a time, so that it need not all be in memory. */
const BYTES_AT_ONCE = 2 ** 26;

export interface ValidationSource {
  readonly isStream: boolean;
  batches(pass: Pass): AsyncIterable<Batch<Tree>>;
}

/** A metric's name becomes part of a file's, and of a log line's fields. */
export function safeName({ name }: ModelMetric): string {
  return name.replaceAll(/[^\p{L}\p{N}_.-]/gu, '_') || 'metric';
}

/** The same for any order of the examples, and for any size of the batches. */
function checksumOf({ leaves }: Tree): number {
  let total = 0;
  for (let row = 0; row < leaves[0].shape[0]; row++) {
    total += leaves.reduce((crc, { values, shape }) => {
      const width = values.length / shape[0];
      return crc32(values.subarray(row * width, (row + 1) * width), crc);
    }, 0);
    total %= 2 ** 32;
  }
  return total;
}

export class ModelValidators implements BuiltInMetrics {
  private readonly names: string[];
  private checksum = 0;
  /** The batches of a source that can be read only once. */
  private kept?: Tree[];

  /** `metrics` are the names of those to measure, first the one that early stopping goes by. */
  constructor(
    private readonly source: ValidationSource,
    private readonly all: ModelMetric[],
    readonly metrics: string[],
  ) {
    this.names = all.map(safeName);
    const unknown = metrics.find((metric) => !this.names.includes(metric));
    if (unknown === undefined) return;
    throw new Error(
      `Option "valid-metrics" has ${unknown}, but this model's metrics are ${this.names.join(', ')}`,
    );
  }

  /** Reads the data before training, so that a fault in it does not show hours in. */
  async read(signal: AbortSignal): Promise<void> {
    const kept: Tree[] = [];
    for await (const batch of this.batches(signal)) {
      this.checksum = (this.checksum + checksumOf(batch)) % 2 ** 32;
      if (this.source.isStream) kept.push(batch);
    }
    if (this.source.isStream) this.kept = kept;
  }

  lowerIsBetter(metric: string): boolean | undefined {
    return this.all[this.names.indexOf(metric)].lowerIsBetter;
  }

  basisOf(metric: string): number {
    return crc32(String(this.lowerIsBetter(metric)), this.checksum);
  }

  async *measure({ ask, signal }: Candidate): AsyncGenerator<Measurement> {
    if (this.metrics.length === 0) return;
    const totals = this.all.map(() => 0);
    let [examples, bytes, waiting] = [0, 0, [] as Tree[]];
    const measureWaiting = async (): Promise<void> => {
      const answers = await ask<Query, Measured>(waiting.map((batch) => ({ measure: batch })));
      for (const [b, answer] of answers.entries()) {
        if ('failure' in answer) throw new Error(`Cannot validate: ${answer.failure}`);
        const rows = rowsOf(waiting[b]);
        for (const [i, mean] of answer.means.entries()) totals[i] += mean * rows;
        examples += rows;
      }
      [bytes, waiting] = [0, []];
    };
    for await (const batch of this.kept ?? this.batches(signal)) {
      waiting.push(batch);
      bytes += sum(batch.leaves.map(({ values }) => values.byteLength));
      if (bytes >= BYTES_AT_ONCE) await measureWaiting();
    }
    await measureWaiting();
    for (const metric of this.metrics)
      yield { metric, value: totals[this.names.indexOf(metric)] / examples };
  }

  private async *batches(signal: AbortSignal): AsyncGenerator<Tree> {
    const pass = { seed: 0, epoch: 1, skip: 0, position: '', signal };
    try {
      for await (const batch of this.source.batches(pass)) yield batch.split(1)[0];
    } catch (error) {
      throw error === signal.reason ? error : inContext('validationData', error);
    }
  }
}
