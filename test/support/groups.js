import { pino } from 'pino';
import { onTestFinished } from 'vitest';
import { defaultsOf } from '#dist/config/resolve.js';
import { AsyncGraphGroup } from '#dist/training/graph-group/async-graph-group.js';
import { trainingOptions } from '#dist/training/options/all.js';
import { freshProgress } from '#dist/training/schedule/progress.js';
import { Scheduler } from '#dist/training/schedule/scheduler.js';
import { SyncGraphGroup } from '#dist/training/graph-group/sync-graph-group.js';

export function recordingLogger() {
  const lines = [];
  return { lines, logger: pino({}, { write: (json) => lines.push(JSON.parse(json).msg) }) };
}

/** A running graph group, which is stopped when the test ends. */
export async function startGroup(
  model,
  devices,
  given,
  hardware = { backend: 'native', gpus: [] },
) {
  const options = { ...defaultsOf(trainingOptions), ...given };
  const { lines, logger } = recordingLogger();
  const Group = options['sync-sgd'] ? SyncGraphGroup : AsyncGraphGroup;
  const group = new Group({ options, model, ...hardware, devices, logger });
  onTestFinished(() => group.finalize());
  const scheduler = new Scheduler(options, { ...freshProgress(), seed: 1 }, logger);
  group.setScheduler(scheduler);
  const weights = group.layout.initialWeights(1);
  group.load({ weights, smoothed: weights, optimizer: new Map() });
  await group.init();
  return { group, scheduler, lines };
}

/** A copy of the group's state. */
export function stateOf(group) {
  return group.save(({ weights, smoothed, optimizer }) => ({
    weights: weights.slice(),
    smoothed: smoothed.slice(),
    optimizer: [...optimizer.values()].map(({ data }) => data.slice()),
  }));
}
