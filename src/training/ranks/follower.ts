import { EventEmitter, once } from 'node:events';
import { hostname } from 'node:os';
import { type Logger, pino } from 'pino';
import { RelayedError } from '../../common/errors.js';
import type { ParameterSpec } from '../../models/model.js';
import type { World } from '../../mpi/world.js';
import { WorkerLost } from '../../replicas/recovery.js';
import { allowedCores } from '../../system/cores.js';
import { connect, type Connection, invoke } from '../../threadpool/remote.js';
import { watched } from '../../threadpool/watchdog.js';
import { textModelSource } from '../../translation/inference.js';
import type { TrainingResult } from '../events.js';
import type { CoreShare } from '../graph-group/settings.js';
import type { TrainingOptions } from '../options/all.js';
import { trainingHardware } from '../workers/hardware.js';
import { type Equipment, LocalDevices, type RuntimeSetup } from '../workers/local-devices.js';
import { withLoadingAdvice } from '../workers/local-runtime.js';
import { type Brief, briefOf, MACHINE_OPTIONS } from './agreement.js';
import { RankRuntime, scatter } from './rank-runtime.js';

export interface Introduction {
  host: string;
  cores: number[];
  brief: Brief;
}

/** What a follower may tell the leader at any time. */
export interface Notes {
  warn(message: string): void;
  stop(): void;
}

export type RunEnd = { result: TrainingResult } | { error: string };

export async function introductionOf(options: TrainingOptions): Promise<Introduction> {
  return { host: hostname(), cores: allowedCores(), brief: await briefOf(options) };
}

/** Every rank but the first. It lends its devices to the leader, which calls the methods in their order here. */
export class Follower {
  private readonly leader: Connection<Notes>;
  private readonly logger: Logger;
  private readonly working = new AbortController();
  private readonly ending = new EventEmitter<{ end: [RunEnd] }>();
  // Each of these is made by one of the leader's calls.
  private local?: LocalDevices;
  private setup?: RuntimeSetup;
  private runtime?: RankRuntime;

  constructor(
    private readonly world: World,
    private readonly options: TrainingOptions,
  ) {
    this.leader = connect(
      this,
      (message) => world.post(0, message),
      (listener) => world.listen(listener),
    );
    const write = (json: string): void => void this.leader.warn.asEvent(JSON.parse(json).msg);
    this.logger = pino({ level: 'warn' }, { write });
  }

  /** Serves the leader until its run has ended, and ends as that did. */
  async follow(signal: AbortSignal): Promise<TrainingResult> {
    const askToStop = (): void => void this.leader.stop.asEvent();
    if (signal.aborted) askToStop();
    signal.addEventListener('abort', askToStop, { signal: this.working.signal });
    const [end] = await this.untilEnd().finally(() => this.world.stopListening());
    if ('error' in end) throw new RelayedError(end.error);
    return end.result;
  }

  introduce(): Promise<Introduction> {
    return introductionOf(this.options);
  }

  ping(): void {}

  equip(share: CoreShare): Equipment {
    const { options, logger } = this;
    this.local = new LocalDevices(options, trainingHardware(options, logger), logger, share);
    return this.local.equipment;
  }

  /**
   * `settled` are the leader's options, with what its checkpoint and vocabularies have added.
   * Returns the number of devices that memory can hold.
   */
  async allocate(settled: TrainingOptions, parameters: ParameterSpec[]): Promise<number> {
    const own = MACHINE_OPTIONS.map((name) => [name, this.options[name]]);
    const options: TrainingOptions = { ...settled, ...Object.fromEntries(own) };
    const module = this.options['model-module'];
    const source = module
      ? (await import('../tasks/custom.js')).customModelSource(module, options.seed)
      : textModelSource(options);
    this.setup = await this.local!.allocate(options, { ...source, parameters }, this.world);
    return this.setup.pool.devices.length;
  }

  scatter(): Promise<void> {
    return scatter(this.world, this.setup!.shared);
  }

  init(): Promise<void> {
    return withLoadingAdvice(this.setup!, () => {
      this.runtime = new RankRuntime(this.world, this.setup!);
      return this.runtime.init();
    });
  }

  callRuntime(name: string, args: unknown[]): unknown {
    return invoke(this.runtime!, name, args);
  }

  /** An error loses its class on the way to the leader, so a lost worker is an answer. */
  async callDevice(
    index: number,
    name: string,
    args: unknown[],
  ): Promise<{ result: unknown } | 'lost'> {
    try {
      return { result: await invoke(this.runtime!.devices[index], name, args) };
    } catch (error) {
      if (error instanceof WorkerLost) return 'lost';
      throw error;
    }
  }

  /** From now on it sends no note, which the leader would take for one of its next run. */
  async stop(): Promise<void> {
    this.working.abort();
    await (this.runtime ?? this.local?.pool)?.close();
  }

  end(end: RunEnd): void {
    this.ending.emit('end', end);
  }

  /** No launcher ends a job whose leader is frozen. One that is only busy still has a heartbeat. */
  private async untilEnd(): Promise<[RunEnd]> {
    const ended = once(this.ending, 'end') as Promise<[RunEnd]>;
    const seconds = this.options['worker-timeout'];
    const silent =
      `Rank 0 has given no sign of life within worker-timeout, ${seconds} s: it is frozen or cut off. ` +
      'Start the run again to resume its last checkpoint';
    try {
      return await watched(ended, seconds, silent, () => this.world.heartbeats);
    } catch (error) {
      this.world.failure ??= error;
      await this.stop();
      throw error;
    }
  }
}
