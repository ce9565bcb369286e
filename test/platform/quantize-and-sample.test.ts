// quantize-bits on ranks and GPUs, and the search's options on a GPU.
import { needGpus } from '../support/gpus.js';
import { test } from 'vitest';
import { costLines, expectRefusal, graphgroup } from '../support/cli.js';
import { expectSameLines } from '../support/compare.js';
import { linesOf } from '../support/files.js';
import { expectOnGrid } from '../support/grid.js';
import { needMpi, onRanks } from '../support/ranks.js';
import { smallRun } from '../support/small-run.js';

const TRAIN = 'train -c small.yml --quantize-bits 8 --sync-sgd --after 2u --mini-batch 8';

test('two ranks round as two threads do', async (context) => {
  needMpi(context);
  const folder = smallRun();
  const threads = await graphgroup(folder, `${TRAIN} -m threads.npz --cpu-threads 2`);
  const ranks = await onRanks(2, folder, TRAIN);
  expectSameLines(costLines(ranks.log), costLines(threads.log));
  await expectOnGrid(folder.at('model.npz'), 8);
});

test('a GPU rounds only with an offloaded optimizer', async (context) => {
  needGpus(context);
  const folder = smallRun();
  const onGpu = `${TRAIN} --cpu-threads 0 -d 0`;
  await expectRefusal(folder, onGpu, /quantize-bits.* Add --optimizer-offload/);
  await graphgroup(folder, `${onGpu} --optimizer-offload`);
  await expectOnGrid(folder.at('model.npz'), 8);
});

test("a GPU draws the CPU's samples after a prefix", async (context) => {
  needGpus(context);
  const folder = smallRun();
  const command =
    'translate -m end.npz -v vocab.yml vocab.yml -b 2 --output-sampling topk --seed 1 --force-decode --word-scores';
  const input = 'the dog sees the man .\tder Hund\nthe king sees the dog .\t\n';
  const on = async (device) =>
    linesOf((await graphgroup(folder, `${command} ${device}`, { input })).stdout);
  expectSameLines(await on('-d 0'), await on('--cpu-threads 1'));
});
