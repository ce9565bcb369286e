// Every rank but the first. It lends its machine to the leader, whose calls are the public methods.
import { hostname } from 'node:os';
import { type Logger, pino } from 'pino';
import { chooseHardware, type Hardware } from '../../backends/choose.js';
import { RelayedError } from '../../common/errors.js';
import { range } from '../../common/numbers.js';
import { Stopwatch } from '../../common/stopwatch.js';
import { Layout } from '../../models/layout.js';
import type { ParameterSpec } from '../../models/model.js';
import { Calls } from '../../mpi/calls.js';
import type { World } from '../../mpi/world.js';
import { Optimizer } from '../../optimizers/optimizer.js';
import { allowedCores } from '../../system/cores.js';
import { watched } from '../../threadpool/watchdog.js';
import { textModelSource } from '../../translation/inference.js';
import { type Crew, type DevicePool, spawnDeviceWorker } from '../../replicas/device-pool.js';
import { customModelSource } from '../tasks/custom.js';
import { deviceCount, type Share } from '../workers/devices.js';
import { devicesThatFit } from '../workers/host-memory.js';
import type { TrainingOptions } from '../options/all.js';
import type { TrainingResult } from '../training-loop.js';
import { type Brief, briefOf, MACHINE_OPTIONS } from './agreement.js';
import { type Collective, RankMachine } from './rank-runtime.js';

export interface Introduction {
  host: string;
  cores: number[];
  brief: Brief;
}

export interface Equipment extends Hardware {
  devices: number;
}

/** What a follower may tell the leader at any time. */
export interface Notes {
  warn(rank: number, message: string): void;
  stop(rank: number): void;
}

export type Outcome = { result: TrainingResult } | { error: string };

export async function introductionOf(options: TrainingOptions): Promise<Introduction> {
  return { host: hostname(), cores: allowedCores(), brief: await briefOf(options) };
}

export class Follower {
  readonly #calls: Calls<Notes>;
  readonly #world: World;
  readonly #options: TrainingOptions;
  readonly #logger: Logger;
  readonly #working = new AbortController();
  #share!: Share;
  #equipment!: Equipment;
  #workers: DevicePool[] = [];
  #machine?: RankMachine;
  #finish!: (outcome: Outcome) => void;

  private constructor(world: World, options: TrainingOptions) {
    this.#world = world;
    this.#options = options;
    this.#calls = new Calls(world, this);
    const write = (json: string): void =>
      this.#calls.tell(0, 'warn', world.rank, JSON.parse(json).msg);
    this.#logger = pino({ level: 'warn' }, { write });
  }

  /** Serves the leader until its run has ended, and ends as that did. */
  static async follow(
    world: World,
    options: TrainingOptions,
    signal: AbortSignal,
  ): Promise<TrainingResult> {
    const follower = new Follower(world, options);
    const finished = new Promise<Outcome>((resolve) => (follower.#finish = resolve));
    follower.#calls.serve();
    const askToStop = (): void => follower.#calls.tell(0, 'stop', world.rank);
    if (signal.aborted) askToStop();
    signal.addEventListener('abort', askToStop, { signal: follower.#working.signal });
    const outcome = await follower
      .#unlessLeaderIsLost(finished)
      .finally(() => follower.#calls.close());
    if ('error' in outcome) throw new RelayedError(outcome.error);
    return outcome.result;
  }

  /** No launcher ends a job whose leader is frozen. One that is only busy still has a heartbeat. */
  async #unlessLeaderIsLost<T>(work: Promise<T>): Promise<T> {
    const seconds = this.#options['worker-timeout'];
    const silent = (): Error =>
      new Error(
        `Rank 0 has given no sign of life within worker-timeout, ${seconds} s: it is frozen or cut off. ` +
          'Start the run again to resume its last checkpoint',
      );
    try {
      return await watched(work, seconds, silent, () => this.#world.heartbeats);
    } catch (error) {
      this.#world.failure ??= error;
      await this.stop();
      throw error;
    }
  }

  /** `settled` are the leader's options, with what its checkpoint and vocabularies have added. */
  #withOwnOptions(settled: TrainingOptions): TrainingOptions {
    const own = MACHINE_OPTIONS.map((name) => [name, this.#options[name]]);
    return { ...settled, ...Object.fromEntries(own) };
  }

  introduce(): Promise<Introduction> {
    return introductionOf(this.#options);
  }

  equip(share: Share): Equipment {
    const hardware = chooseHardware(this.#options, this.#logger);
    const devices = deviceCount(this.#options, hardware.gpus, share);
    this.#share = share;
    this.#workers = range(devices).map(spawnDeviceWorker);
    return (this.#equipment = { ...hardware, devices });
  }

  /** Returns the number of devices that it keeps. */
  async fitToMemory(settled: TrainingOptions, parameters: ParameterSpec[]): Promise<number> {
    const options = this.#withOwnOptions(settled);
    const workload = { ...this.#equipment, options, parameters, place: this.#world };
    const devices = devicesThatFit(workload, this.#equipment.devices, this.#share.ranksOnCores);
    this.#equipment.devices = devices;
    await Promise.all(this.#workers.splice(devices).map((worker) => worker.destroy()));
    return devices;
  }

  build(settled: TrainingOptions, parameters: ParameterSpec[]): void {
    const options = this.#withOwnOptions(settled);
    const module = this.#options['model-module'];
    const model = {
      ...(module ? customModelSource(module, options.seed) : textModelSource(options)),
      parameters,
    };
    this.#machine = new RankMachine(
      this.#world,
      this.#share,
      { ...this.#equipment, options, model, logger: this.#logger },
      new Optimizer(options, new Layout(parameters)).arrays,
      new Stopwatch(),
    );
  }

  start(): Promise<void> {
    return this.#machine!.start(this.#workers);
  }

  async attempt(
    ...task: Parameters<Crew['attempt']>
  ): Promise<{ result: unknown; isBroken: boolean }> {
    const result = await this.#machine!.attempt(...task);
    return { result, isBroken: this.#machine!.isBroken };
  }

  takePart(step: Collective): Promise<number | void> {
    return this.#machine!.takePart(step);
  }

  /** Returns whether a new worker has failed too. */
  async recover(update: number): Promise<boolean> {
    await this.#machine!.recover(update);
    return this.#machine!.isBroken;
  }

  ping(): void {}

  /** From now on it sends no note, which the leader would take for one of its next run. */
  async stop(): Promise<void> {
    this.#working.abort();
    await this.#machine?.stop();
    if (!this.#machine?.hasWorkers)
      await Promise.all(this.#workers.map((worker) => worker.destroy()));
  }

  end(outcome: Outcome): void {
    this.#finish(outcome);
  }
}
