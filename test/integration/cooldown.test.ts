// The cooldown follows an epoch by the corpus as it is now, whatever is dropped from it.
import { expect, test } from 'vitest';
import { costLines, graphgroup } from '../support/cli.js';
import { linesOf } from '../support/files.js';
import { smallRun } from '../support/small-run.js';

/** The rate that follows each update, as a share of the peak. */
async function ratesOf(folder, flags) {
  const { log } = await graphgroup(folder, `train -c small.yml --lr-report ${flags}`);
  return costLines(log).map((line) => Number(/L\.r\. (\S+)/.exec(line)[1]) / 0.01);
}

function expectFallToZero(rates) {
  expect(rates.length).toBeGreaterThan(3);
  expect(rates.at(-1)).toBe(0);
  for (let i = 1; i < rates.length; i++) expect(rates[i]).toBeLessThan(rates[i - 1]);
}

test('with most pairs dropped, one epoch still ends at zero', async () =>
  expectFallToZero(
    await ratesOf(
      smallRun(),
      '--after 1e --lr-cooldown 1 --max-length 8 --mini-batch 10 --maxi-batch 10',
    ),
  ));

test('after a resume on a larger corpus, the rate reaches zero only at the end', async () => {
  const folder = smallRun();
  for (const side of ['en', 'de'])
    folder.write(
      `few.${side}`,
      linesOf(folder.read(`train.${side}`))
        .slice(0, 64)
        .join('\n'),
    );
  await ratesOf(folder, '-t few.en few.de --after 1e --lr-cooldown 0.7');
  expectFallToZero(await ratesOf(folder, '--after 2e --lr-cooldown 0.7'));
});
