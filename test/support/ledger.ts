import { range } from '#dist/common/numbers.js';
import { startGroup, stateOf } from './groups.js';
import { ledgerParameters } from '../fixtures/ledger-model.js';

const MODULE = new URL('../fixtures/ledger-model.js', import.meta.url).href;
const PLAIN_SGD = { optimizer: 'sgd', 'learn-rate': 1, 'clip-norm': 0, 'async-lookahead': 0 };

export function batchOf(ids) {
  const split = (parts) => range(parts).map((part) => ids.filter((_, i) => i % parts === part));
  const position = () => `after ${ids.at(-1)}`;
  return { size: ids.length, labels: ids.length, split, linesOf: (slice) => slice, position };
}

export function ledgerModel(options) {
  return { module: MODULE, options, parameters: ledgerParameters(options) };
}

export function startLedger({ devices, batches, size, options = {}, faults = {}, hardware }) {
  const shards = options.shards ?? 5;
  const model = ledgerModel({ examples: batches * size, shards, ...faults });
  return startGroup(model, devices, { ...PLAIN_SGD, shards, ...options }, hardware);
}

/** Trains on `batches` batches of `size` examples each, all different. */
export async function trainLedger(setup) {
  const { batches, size } = setup;
  const run = await startLedger(setup);
  for (let b = 0; b < batches && run.scheduler.keepGoing(); b++) {
    await run.group.update(batchOf(range(size).map((i) => b * size + i)));
  }
  await run.group.flush();
  const state = await stateOf(run.group);
  const arrays = [...run.layout.toArrays(state.weights)];
  return {
    ...run,
    state,
    ...Object.fromEntries(arrays.map(([name, { data }]) => [name, [...data]])),
  };
}
