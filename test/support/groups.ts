import { pino } from 'pino';
import { onTestFinished } from 'vitest';
import { defaultsOf } from '#dist/config/resolve.js';
import { AsyncGraphGroup } from '#dist/training/graph-group/async-graph-group.js';
import { asyncSettings, syncSettings } from '#dist/training/graph-group/settings.js';
import { SyncGraphGroup } from '#dist/training/graph-group/sync-graph-group.js';
import { JobReports } from '#dist/training/logging/job-reports.js';
import { trainingOptions } from '#dist/training/options/all.js';
import { freshProgress } from '#dist/training/schedule/progress.js';
import { Scheduler } from '#dist/training/schedule/scheduler.js';
import { LocalDevices } from '#dist/training/workers/local-devices.js';
import { LocalRuntime } from '#dist/training/workers/local-runtime.js';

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
  const options = { ...defaultsOf(trainingOptions), ...given, 'cpu-threads': devices };
  const { lines, logger } = recordingLogger();
  const local = new LocalDevices(options, hardware, logger);
  let runtime;
  onTestFinished(() => (runtime ?? local.pool).close());
  const setup = await local.allocate(options, model);
  const weights = setup.layout.initialWeights(1);
  setup.shared.weights.set(weights);
  setup.optimizer.load(new Map(), weights);
  runtime = new LocalRuntime(setup);
  await runtime.init();

  const scheduler = new Scheduler(options, { ...freshProgress(), seed: 1 }, logger);
  const parts = { ...setup, runtime, scheduler, reports: new JobReports(logger, setup.stopwatch) };
  const topology = { devices, hasGpus: hardware.gpus.length > 0, hasRanks: false };
  const group = options['sync-sgd']
    ? new SyncGraphGroup(parts, syncSettings(options, topology))
    : new AsyncGraphGroup(parts, asyncSettings(options, topology));
  return { group, scheduler, lines, layout: setup.layout, shared: setup.shared };
}

/** A copy of the group's state. */
export async function stateOf(group) {
  const { weights, smoothed, optimizer } = await group.currentState();
  return {
    weights: weights.slice(),
    smoothed: smoothed.slice(),
    optimizer: [...optimizer.values()].map(({ data }) => data.slice()),
  };
}
