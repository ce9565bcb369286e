import { readFileSync } from 'node:fs';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { pieceJoiner } from '#dist/data/subwords/join-pieces.js';
import { readNormalization } from '#dist/data/subwords/read-spm.js';
import { loadSegmenter } from '#dist/data/subwords/segmenter.js';

test('any ids are joined as SentencePiece joins them', async () => {
  const model = readFileSync(new URL('../marian-cases/sentencepiece/vocab.spm', import.meta.url));
  const segmenter = await loadSegmenter(model);
  const { pieces, processor } = segmenter;
  const join = pieceJoiner(segmenter, readNormalization(model));
  const space = pieces.findIndex(({ text }) => text === '▁');
  const id = fc.oneof(
    { arbitrary: fc.nat(pieces.length - 1), weight: 4 },
    fc.constantFrom(0, 1, space, space),
  );
  fc.assert(
    fc.property(fc.array(id, { maxLength: 6 }), (ids) => {
      expect(join(ids)).toBe(processor.decodeIds(Int32Array.from(ids)));
    }),
    { seed: 1, numRuns: 2000 },
  );
});
