// How far an epoch has been trained, in terms that do not depend on the size of its batches.
import { deflateSync, inflateSync } from 'node:zlib';
import type { CorpusStats } from './scan.js';

export interface CorpusPosition {
  stats: CorpusStats;
  /** The key of the epoch's permutation. The corpus's own order has none. */
  key?: number;
  /** The place in that order where the maxi-batch begins. Everything before it is trained. */
  offset: number;
  /** For each pair of the maxi-batch, 1 if it is trained. */
  trained: Uint8Array;
}

/** Its first field is the version of the form and of the permutation. */
const FORM = /^p1\.(\d+)\.(\d+)\.(\d+)\.(\d+)\.(\d*)\.(\d+)\.(\d+)\.([\w-]+)$/;

export function formatPosition({ stats, key, offset, trained }: CorpusPosition): string {
  const bits = Buffer.alloc(Math.ceil(trained.length / 8));
  for (const [i, bit] of trained.entries()) bits[i >> 3] |= bit << (i & 7);
  const { lines, pairs, bytes, checksum } = stats;
  const bitmap = deflateSync(bits).toString('base64url');
  return ['p1', lines, pairs, bytes, checksum, key, offset, trained.length, bitmap].join('.');
}

export function parsePosition(text: string): CorpusPosition {
  try {
    const fields = FORM.exec(text)!.slice(1);
    const [lines, pairs, bytes, checksum, key, offset, size] = fields.map(Number);
    const length = Math.ceil(size / 8);
    const bits = inflateSync(Buffer.from(fields[7], 'base64url'), { maxOutputLength: length + 1 });
    if (bits.length !== length || offset + size > pairs) throw new Error('Its sizes disagree');
    return {
      stats: { lines, pairs, bytes, checksum },
      key: fields[4] ? key : undefined,
      offset,
      trained: new Uint8Array(size).map((_, i) => (bits[i >> 3] >> (i & 7)) & 1),
    };
  } catch (cause) {
    throw new Error(
      'The saved position in the corpus is damaged. To start the epoch afresh, set no-restore-corpus',
      { cause },
    );
  }
}
