// Runs recorded from Marian: see marian-cases/README.md.
import { existsSync, readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { costLines, graphgroup } from './cli.js';
import { expectSameLines, expectSameWeights } from './compare.js';
import { linesOf, marianCase } from './files.js';

const CASES = new URL('../marian-cases/', import.meta.url);
export const names = readdirSync(CASES).filter((name) => name !== 'README.md');

export async function expectTraining(folder, flags, { from = 0, env } = {}) {
  const { log } = await graphgroup(folder, `train -c config.yml -m model.npz ${flags}`, { env });
  expectSameLines(costLines(log), linesOf(folder.read('train.expected')).slice(from));
  await expectSameWeights(folder.at('model.npz'), folder.at('end.npz'), 1e-3);
  expect(log).not.toMatch(/runs in JavaScript/);
}

async function expectOutput(name, command, expectedFile) {
  const folder = marianCase(name);
  const { vocabs } = parse(folder.read('config.yml'));
  const { stdout, log } = await graphgroup(
    folder,
    `${command} -m start.npz -v ${vocabs.join(' ')}`,
  );
  expectSameLines(linesOf(stdout), linesOf(folder.read(expectedFile)));
  expect(log).not.toMatch(/runs in JavaScript/);
}

/** Declares the tests of one case, with the flags that choose its device. */
export function testCase(name, device) {
  const translates = existsSync(new URL(`${name}/test.en`, CASES));

  test('costs and weights', () => expectTraining(marianCase(name), device));

  test('scores', () =>
    expectOutput(
      name,
      `score ${device} -t ${translates ? 'test.en' : ''} test.de`,
      'score.expected',
    ));

  if (!translates) return;

  test('greedy output', () =>
    expectOutput(name, `translate ${device} -i test.en -b 1 --mini-batch 1`, 'greedy.expected'));

  test('n-best output', () =>
    expectOutput(name, `translate ${device} -i test.en -b 4 -n 0.6 --n-best`, 'nbest.expected'));
}
