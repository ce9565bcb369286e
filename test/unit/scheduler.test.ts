import { expect, test } from 'vitest';
import { defaultsOf } from '#dist/config/resolve.js';
import { trainingOptions } from '#dist/training/options/all.js';
import { freshProgress } from '#dist/training/schedule/progress.js';
import { Scheduler } from '#dist/training/schedule/scheduler.js';
import { Bests } from '#dist/validation/bests.js';
import { recordingLogger } from '../support/groups.js';

/** Epochs of three updates, each of 2 sentences and 10 words that cost 30. */
function simulate(given, stallsAfter = {}) {
  const options = { ...defaultsOf(trainingOptions), 'learn-rate': 1, after: '9u', ...given };
  const { lines, logger } = recordingLogger();
  const scheduler = new Scheduler(options, freshProgress(), logger);
  const run = { lines, rates: [], resets: [], saves: [] };
  for (let update = 1; scheduler.keepGoing(); update++) {
    scheduler.countBatch({ size: 2 });
    const plan = scheduler.planUpdate(10);
    scheduler.report({ cost: { sum: 30, count: 10, labels: 10 }, gradientNorm: 5, staleness: [0] });
    run.rates.push(plan.rate);
    if (plan.resetsOptimizer) run.resets.push(update);
    if (update in stallsAfter) scheduler.setStalled(stallsAfter[update]);
    if (update % 3 === 0) scheduler.increaseEpoch();
    if (scheduler.saving.hasElapsed()) run.saves.push(update);
  }
  return run;
}

test.for([
  [{ after: '4u' }, 4],
  [{ after: '45t' }, 5],
  [{ after: '2e' }, 6],
  [{ after: '2e,35t' }, 4],
  [{ 'after-epochs': 1 }, 3],
  [{ 'after-batches': 7 }, 7],
])('%j stops after %i updates', ([given, updates]) => {
  expect(simulate(given).rates).toHaveLength(updates);
});

test.for([
  ['4u', [4, 8]],
  ['25t', [3, 5, 8]],
  ['1e', [3, 6, 9]],
  ['0', []],
])('a frequency of %s falls on %j', ([period, updates]) => {
  const { saves, lines } = simulate({ 'save-freq': period, 'disp-freq': period });
  expect(saves).toEqual(updates);
  expect(lines.flatMap((line) => /Up\. (\d+)/.exec(line)?.[1] ?? [])).toEqual(updates.map(String));
});

const decay = (strategy, start, more) => ({
  'lr-decay': 0.5,
  'lr-decay-strategy': strategy,
  'lr-decay-start': start,
  ...more,
});

test.for([
  [decay('epoch', [3]), {}, [1, 1, 1, 1, 1, 1, 2, 2, 2]],
  [decay('batches', [2], { 'lr-decay-freq': 4 }), {}, [1, 1, 2, 2, 2, 2, 4, 4, 4]],
  [
    decay('stalled', [2]),
    { 1: 1, 2: 2, 3: 0, 4: 1, 5: 2, 6: 3, 7: 4 },
    [1, 1, 2, 2, 2, 4, 4, 8, 8],
  ],
  [decay('epoch+batches', [9, 2]), {}, [1, 1, 1, 2, 2, 2, 4, 4, 4]],
  [decay('epoch+stalled', [9, 1]), { 4: 1, 5: 0 }, [1, 1, 1, 1, 1, 1, 2, 2, 2]],
  [{ 'early-stopping': 2 }, { 1: 1, 3: 2 }, [1, 1, 1]],
])('%j with the stalls %j divides the rate by %j', ([given, stalls, divisors]) => {
  expect(simulate(given, stalls).rates).toEqual(divisors.map((divisor) => 1 / divisor));
});

test('a run that is resumed where its warm-up restarts has the same rates', () => {
  const options = { ...defaultsOf(trainingOptions), 'lr-warmup': '2', 'lr-warmup-cycle': true };
  const { logger } = recordingLogger();
  const whole = new Scheduler(options, freshProgress(), logger);
  for (let update = 0; update < 7; update++) {
    const resumed = new Scheduler(options, { ...whole.progress }, logger);
    for (const scheduler of [whole, resumed]) scheduler.countBatch({ size: 1 });
    expect(resumed.planUpdate(1).rate).toBe(whole.planUpdate(1).rate);
  }
});

test('a decay can reset the optimizer and repeat the warm-up', () => {
  const more = {
    'lr-decay-reset-optimizer': true,
    'lr-decay-repeat-warmup': true,
    'lr-warmup': '2',
  };
  const { rates, resets, lines } = simulate(decay('batches', [4], more));
  expect(rates).toEqual([0, 0.5, 1, 1, 0.5, 0.25, 0.5, 0.5, 0.5]);
  expect(resets).toEqual([5]);
  expect(lines).toContain('Decaying learning rate to 0.5 after 4 batches');
});

test('a warm-up can cycle', () => {
  const { rates } = simulate({ 'lr-warmup': '4', 'lr-warmup-cycle': true });
  expect(rates.slice(0, 6)).toEqual([0, 0.25, 0.5, 0.75, 1, 0.25]);
});

test.for([
  [{ 'cost-type': 'ce-mean-words' }, '3.00000000'],
  [{ 'cost-type': 'ce-mean' }, '15.00000000'],
  [{ 'cost-type': 'cross-entropy' }, '15.00000000'],
  [{ 'cost-type': 'perplexity' }, '20.08553692'],
  [{ 'cost-type': 'ce-sum' }, '3.00000000 * 30 @ 10 after 40'],
  [{ 'disp-label-counts': false }, '30.00000000'],
])('with %j the cost shows as %s', ([given, cost]) => {
  const lines = simulate({ ...given, 'disp-first': 1, 'disp-freq': '4u' }).lines.filter((line) =>
    line.startsWith('Ep.'),
  );
  expect(lines[0]).toMatch(/^Ep. 1 : Up. 1 /);
  expect(lines[1]).toContain(`Ep. 2 : Up. 4 : Sen. 2 : Cost ${cost} : Time`);
});

test.for([
  [{ 'early-stopping-on': 'first' }, 1],
  [{ 'early-stopping-on': 'any' }, 2],
  [{ 'early-stopping-on': 'all' }, 0],
  [{ 'early-stopping-on': 'all', 'early-stopping-epsilon': [0, 1] }, 1],
])('with %j three validations count as %i stalls', ([given, stalled]) => {
  const history = { perplexity: [9, 8, 8], bleu: [5, 4, 3], chrf: [1, 2, 2.5] };
  const bests = new Bests({}, Object.keys(history), { ...defaultsOf(trainingOptions), ...given });
  for (const [metric, values] of Object.entries(history))
    for (const value of values) bests.record(metric, value);
  expect(bests.stalled).toBe(stalled);
});
