import { expect, test } from 'vitest';
import { graphgroup } from '../support/cli.js';
import { tensorsOf } from '../support/compare.js';
import { scratch } from '../support/files.js';

test.for([
  // Of 8 target tokens 2 are </s>, 5 are x and 1 is y. The vocabulary has 5 entries.
  ['small', [2, 0, 5, 1, 0].map((count) => Math.log((0.9 * count * 5) / 8 + 0.1))],
  ['marian', [0, 0, 0, 0, 0]],
])("with weight-init %s, the output bias starts from the target's words", async ([init, bias]) => {
  const folder = scratch({ en: 'a a\na\n', de: 'x x x\nx y x\n', vocab: '</s>\n<unk>\nx\ny\na\n' });
  const model = '--dim-emb 8 --transformer-dim-ffn 8 --cpu-threads 1';
  await graphgroup(
    folder,
    `train -t en de -v vocab vocab ${model} -l 0 -a 1u --weight-init ${init}`,
  );
  const { data } = (await tensorsOf(folder.at('model.npz'))).get('decoder_ff_logit_out_b');
  expect([...data]).toEqual(bias.map((value) => expect.closeTo(value, 5)));
});
