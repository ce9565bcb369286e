// Whole runs with --fp16 on a GPU, beside the same runs in float32.
import { needGpus } from '../support/gpus.js';
import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { beforeEach, expect, test } from 'vitest';
import { costLines, graphgroup } from '../support/cli.js';
import { linesOf, marianCase } from '../support/files.js';
import { smallRun } from '../support/small-run.js';

const DEMO = fileURLToPath(new URL('../../dist/demo/demo.js', import.meta.url));
const IN_BFLOAT16 = '--cpu-threads 0 --devices 0 --fp16';

beforeEach((context) => needGpus(context));

const costsOf = (lines) => lines.map((line) => Number(/Cost (\S+)/.exec(line)[1]));

function expectWithinTwoPercent(actual, expected) {
  expect(expected.length).toBeGreaterThan(1);
  expect(actual).toHaveLength(expected.length);
  for (const [i, value] of expected.entries())
    expect(Math.abs(actual[i] / value - 1), `${actual}\n${expected}`).toBeLessThan(0.02);
}

/** The perplexity of each hypothesis in an n-best list, by its sentence's number and its words. */
function hypothesesOf(list) {
  const entries = linesOf(list).map((line) => {
    const [sentence, words, total] = line.split(' ||| ');
    const tokens = words.split(' ').length + 1;
    return [`${sentence} ${words}`, Math.exp(-Number(total.split(' ').at(-1)) / tokens)];
  });
  return new Map(entries);
}

async function compareDemo(flags) {
  async function costs(device) {
    const args = `${flags} --valid-metrics ce-mean-words ${device}`.split(' ');
    return costsOf(
      costLines((await promisify(execFile)(process.execPath, [DEMO, ...args])).stderr),
    );
  }
  expectWithinTwoPercent(await costs(IN_BFLOAT16), await costs('--cpu-threads 1'));
}

test("the demo's first costs stay within 2% of float32's", () =>
  compareDemo('--mini-batch 8 --lr-warmup 20 --after 20u --disp-freq 5u'));

test("the demo's costs stay within 2% of float32's through its warm-up", { tags: ['long'] }, () =>
  compareDemo('--after 100u --disp-freq 10u'),
);

test("an SSRU with guided alignment stays within 2% of Marian's costs", async () => {
  const folder = marianCase('ssru-aligned');
  const { log } = await graphgroup(folder, `train -c config.yml --after 4u ${IN_BFLOAT16}`);
  const costs = costsOf(costLines(log));
  expectWithinTwoPercent(
    costs,
    costsOf(linesOf(folder.read('train.expected'))).slice(0, costs.length),
  );
  expect(log).not.toMatch(/runs in JavaScript/);
});

test('products see each update of offloaded shards', async () => {
  const costs = async (flags) => {
    const command = `train -c small.yml --mini-batch 8 --learn-rate 0.05 --sync-sgd ${flags}`;
    return costsOf(costLines((await graphgroup(smallRun(), command)).log));
  };
  expectWithinTwoPercent(await costs(`${IN_BFLOAT16} --optimizer-offload`), await costs(''));
});

test.for(['postnorm-adam', 'ssru-aligned'])(
  '%s scores and searches within 2% of Marian',
  async (name) => {
    const folder = marianCase(name);
    const run = async (command) =>
      (await graphgroup(folder, `${command} -m start.npz -v vocab.yml vocab.yml ${IN_BFLOAT16}`))
        .stdout;
    const scoresOf = (text) => linesOf(text).map(Number);
    expectWithinTwoPercent(
      scoresOf(await run('score -t test.en test.de')),
      scoresOf(folder.read('score.expected')),
    );

    // A beam may take another path where two are nearly tied, so hypotheses are matched by their words.
    const found = hypothesesOf(await run('translate -i test.en -b 4 -n 0.6 --n-best'));
    const recorded = hypothesesOf(folder.read('nbest.expected'));
    const shared = [...recorded.keys()].filter((text) => found.has(text));
    expect(shared.length).toBeGreaterThan(0.75 * recorded.size);
    expectWithinTwoPercent(
      shared.map((text) => found.get(text)),
      shared.map((text) => recorded.get(text)),
    );
  },
);
