import { expect, test } from 'vitest';
import { graphgroup } from '../support/cli.js';
import { expectSameLines } from '../support/compare.js';
import { marianCase } from '../support/files.js';
import { needMpi, onRanks } from '../support/ranks.js';

test('two ranks validate the start, and mix in general data, as one process does', async (context) => {
  needMpi(context);
  const tune =
    'train -c config.yml --after 2u --valid-hold-out 10 --general-sets test.en test.de --seed 1 --sync-sgd --cpu-threads 1';
  const validations = ({ log }) => log.match(/\[valid\].*/g);
  const alone = validations(await graphgroup(marianCase('postnorm-adam'), tune));
  expect(alone).toEqual([expect.stringContaining('Up. 0 '), expect.stringContaining('Up. 2 ')]);
  expectSameLines(validations(await onRanks(2, marianCase('postnorm-adam'), tune)), alone);
});
