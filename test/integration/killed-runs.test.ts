import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { setTimeout } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { range } from '#dist/common/numbers.js';
import { Random } from '#dist/common/random.js';
import { readNpz, writeNpz } from '#dist/io/npz.js';
import { graphgroup, start } from '../support/cli.js';
import { tensorsOf } from '../support/compare.js';
import { smallRun } from '../support/small-run.js';

const TRAIN = 'train -c small.yml --save-freq 3u --overwrite';

/** Kills each start within some milliseconds after a line of its log, then lets the last one finish. */
async function trainWithKills(folder, kills, commandOf) {
  const random = new Random(1);
  const moments = [
    [/Saving model/, 25],
    [/Training started/, 300],
    // However slow the machine, the first of these two is whole.
    [/Saving model[^]*Saving model/, 8],
    [/\[valid\]|Saving model/, 60],
    [/Backend/, 500],
  ];
  for (const kill of range(kills)) {
    const [line, milliseconds] = moments[kill % moments.length];
    const child = start(folder, commandOf(kill));
    const closed = once(child, 'close');
    let log = '';
    for await (const text of createInterface(child.stderr)) {
      log += `${text}\n`;
      if (line.test(log)) break;
    }
    child.stderr.resume();
    await setTimeout(milliseconds * random.uniform());
    child.kill('SIGKILL');
    expect(await closed, log).toEqual([null, 'SIGKILL']);
  }
  expect((await graphgroup(folder, commandOf(kills))).log).toMatch(/Resuming/);
}

describe.for([
  [6, []],
  [100, ['long']],
])('killed %i times', ([kills, tags]) => {
  const timeout = 120_000 + 10_000 * kills;

  // Muon leaves some tensors to Adam, so the short test of it serves both.
  test.for(['muon --lr-cooldown 0.7 --lr-warmup 2', ...(tags.length > 0 ? ['adam'] : [])])(
    'a synchronous run with %s ends bit-identical to an undisturbed one',
    { timeout, tags },
    async (optimizer) => {
      const validation =
        '--valid-sets test.en test.de --valid-freq 6u --keep-best --early-stopping 0';
      const decay = '--lr-decay 0.9 --lr-decay-strategy stalled --lr-decay-start 2';
      const command = `${TRAIN} --sync-sgd --cpu-threads 2 --optimizer-delay 2 --after ${2 * kills}e ${validation} ${decay} --optimizer ${optimizer}`;
      const [killed, undisturbed] = [smallRun(), smallRun()];
      await trainWithKills(killed, kills, () => command);
      await graphgroup(undisturbed, command);

      const files = readdirSync(undisturbed.path).toSorted();
      expect(readdirSync(killed.path).toSorted()).toEqual(files);
      expect(files).toContain('model.npz.best-cross-entropy.npz');
      for (const name of files)
        expect(readFileSync(killed.at(name)).equals(readFileSync(undisturbed.at(name))), name).toBe(
          true,
        );
    },
  );

  // Each target is a word of its own. From weights of zero only the output bias has a gradient, and with
  // plain SGD each time that a sentence is trained raises its word's bias over the others' by the rate.
  test(
    'an asynchronous run trains each sentence once an epoch, on any devices and batches',
    { timeout, tags },
    async () => {
      const [sentences, epochs, rate] = [300, 2 * kills, 1e-6];
      const folder = smallRun();
      folder.write(
        'words',
        range(sentences)
          .map((i) => `w${i}\n`)
          .join(''),
      );
      const command = `${TRAIN} -t words words -v words.yml words.yml -o sgd -l ${rate} --clip-norm 0 --exponential-smoothing 0`;
      await graphgroup(folder, `${command} -m zeros.npz --after 1u`);
      const arrays = await readNpz(folder.at('zeros.npz'), 'model');
      for (const [name, { data }] of arrays) if (!name.startsWith('special:')) data.fill(0);
      await writeNpz(folder.at('zeros.npz'), arrays);

      await trainWithKills(
        folder,
        kills,
        (kill) =>
          `${command} --pretrained-model zeros.npz --after ${epochs}e --cpu-threads ${2 + (kill % 2)} --mini-batch ${8 + (kill % 3)}`,
      );
      const bias = (await tensorsOf(folder.at('model.npz'))).get('decoder_ff_logit_out_b').data;
      // <unk>, the second word, is never a target.
      const counts = [...bias.subarray(2)].map((value) => Math.round((value - bias[1]) / rate));
      expect(counts).toEqual(Array(sentences).fill(epochs));
      expect(parse(folder.read('model.npz.progress.yml'))['labels-total']).toBe(
        2 * sentences * epochs,
      );
    },
  );
});
