import { expect, test } from 'vitest';
import { defaultsOf } from '#dist/config/resolve.js';
import { withSpecialTokens } from '#dist/models/formats/huggingface/special-tokens.js';
import { architectureOptions } from '#dist/models/transformer/options.js';

const column = (...values) => ({ shape: [values.length, 1], data: Float32Array.from(values) });

test("the source's special tokens take the target's ids, and each token keeps its row", () => {
  const segmenter = new Uint8Array();
  const { architecture, vocabularies, tensors } = withSpecialTokens('huggingface', {
    architecture: { ...defaultsOf(architectureOptions), 'tied-embeddings': true },
    vocabularies: [
      { segmenter, tokens: ['<unk>', 'a', '</s>'] },
      { segmenter, tokens: ['</s>', '<unk>', 'x', 'y'] },
    ],
    tensors: new Map([
      ['encoder_Wemb', column(1, 2, 3)],
      ['decoder_Wemb', column(4, 5, 6, 7)],
      ['decoder_ff_logit_out_b', column(8, 9, 10, 11)],
    ]),
  });
  expect(vocabularies.map(({ tokens }) => tokens)).toEqual([
    ['</s>', '<unk>', 'a', '<unused 3>', '<pad>'],
    ['</s>', '<unk>', 'x', 'y', '<pad>'],
  ]);
  expect(architecture['transformer-start-token']).toBe(4);
  expect(Object.fromEntries([...tensors].map(([name, { data }]) => [name, [...data]]))).toEqual({
    encoder_Wemb: [3, 1, 2, 0, 0],
    decoder_Wemb: [4, 5, 6, 7, 0],
    decoder_ff_logit_out_b: [8, 9, 10, 11, -100],
  });
});
