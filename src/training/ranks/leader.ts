// The first rank's hold on the others, from the moment that they agree until they are dismissed.
import { setMaxListeners } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import type { Logger } from 'pino';
import { inContext, messageOf } from '../../common/errors.js';
import { unlessAborted } from '../../common/signals.js';
import type { ParameterSpec } from '../../models/model.js';
import { Calls } from '../../mpi/calls.js';
import type { World } from '../../mpi/world.js';
import { watched } from '../../threadpool/watchdog.js';
import type { Share } from '../workers/devices.js';
import type { TrainingOptions } from '../options/all.js';
import type { TrainingResult } from '../training-loop.js';
import { differenceOf } from './agreement.js';
import {
  type Equipment,
  type Follower,
  type Introduction,
  introductionOf,
  type Notes,
  type Outcome,
} from './follower.js';

const PING_MILLISECONDS = 1000;

function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

export class Leader {
  /** Those of each rank, after `fitToMemory`. */
  devices: number[] = [];
  private readonly calls: Calls<Follower>;
  private ranks: Introduction[] = [];
  private readonly stopping = new AbortController();
  /** Aborted when a rank no longer answers. */
  private readonly contact = new AbortController();
  private readonly watching = new AbortController();

  private constructor(
    readonly world: World,
    private readonly options: TrainingOptions,
    private readonly logger: Logger,
  ) {
    setMaxListeners(0, this.contact.signal, this.watching.signal);
    this.calls = new Calls(world, {
      warn: (rank, message) => logger.warn(`${this.nameOf(rank)}: ${message}`),
      stop: (rank) => {
        if (!this.stopping.signal.aborted)
          logger.info(`${this.nameOf(rank)} has been told to stop`);
        this.stopping.abort();
      },
    } satisfies Notes);
  }

  /** Runs `train` if all ranks agree on what that means. Its signal is aborted when any rank's is. */
  static async lead(
    world: World,
    { options, logger, signal }: { options: TrainingOptions; logger: Logger; signal: AbortSignal },
    train: (leader: Leader, signal: AbortSignal) => Promise<TrainingResult>,
  ): Promise<TrainingResult> {
    const leader = new Leader(world, options, logger);
    leader.calls.serve();
    const stop = (): void => leader.stopping.abort();
    if (signal.aborted) stop();
    signal.addEventListener('abort', stop);
    try {
      await leader.meet();
      const result = await train(leader, leader.stopping.signal);
      await leader.dismiss({ result });
      return result;
    } catch (error) {
      await leader.dismiss({ error: messageOf(error) });
      throw error;
    } finally {
      signal.removeEventListener('abort', stop);
    }
  }

  async call<Name extends keyof Follower>(
    rank: number,
    name: Name,
    ...args: Parameters<Follower[Name]>
  ): Promise<Awaited<ReturnType<Follower[Name]>>> {
    const answer = this.calls.call(rank, name, ...args).catch((error: unknown) => {
      throw inContext(this.nameOf(rank), error);
    });
    return this.unlessLost(answer);
  }

  callAll<Name extends keyof Follower>(
    name: Name,
    ...args: Parameters<Follower[Name]>
  ): Promise<Awaited<ReturnType<Follower[Name]>>>[] {
    return this.world.others.map((rank) => this.call(rank, name, ...args));
  }

  /** `work`, which is given up if a rank stops answering. */
  unlessLost<T>(work: Promise<T>): Promise<T> {
    return unlessAborted(work, this.contact.signal);
  }

  shareOf(rank: number): Share {
    const { host, cores } = this.ranks[rank];
    const beside = this.ranks.filter(
      (other) => other.host === host && String(other.cores) === String(cores),
    );
    return {
      ranks: this.world.size,
      ranksOnCores: beside.length,
      turn: beside.indexOf(this.ranks[rank]),
    };
  }

  /** Has the followers choose their devices. */
  async equip(own: Equipment): Promise<void> {
    const theirs = this.world.others.map((rank) => this.call(rank, 'equip', this.shareOf(rank)));
    const all = [own, ...(await Promise.all(theirs))];
    for (const [rank, { backend, devices, gpus }] of all.entries()) {
      const [name, { length: cores }] = [this.nameOf(rank), this.ranks[rank].cores];
      if (backend !== own.backend || (gpus.length === 0) !== (own.gpus.length === 0))
        throw new Error(
          `${name} would compute on another kind of backend than rank 0: ${backend}, with ${counted(gpus.length, 'GPU')}`,
        );
      this.logger.info(
        `[mpi] ${name}: ${counted(devices, 'device')}${cores ? `, ${counted(cores, 'core')}` : ''}`,
      );
      if (cores > 0 && cores < devices)
        this.logger.warn(
          `${name} has fewer cores than devices. Give mpirun --bind-to none, or srun --cpus-per-task`,
        );
    }
  }

  /** Once the model is known: has each follower keep the devices that its memory can hold. */
  async fitToMemory(
    own: number,
    options: TrainingOptions,
    parameters: ParameterSpec[],
  ): Promise<void> {
    this.devices = [own, ...(await Promise.all(this.callAll('fitToMemory', options, parameters)))];
  }

  private nameOf(rank: number): string {
    return `Rank ${rank}${this.ranks[rank] ? ` on ${this.ranks[rank].host}` : ''}`;
  }

  private async meet(): Promise<void> {
    if (this.world.failure) throw inContext('The ranks cannot train again', this.world.failure);
    this.ranks = await Promise.all([introductionOf(this.options), ...this.callAll('introduce')]);
    for (const rank of this.world.others) {
      const difference = differenceOf(this.ranks[rank].brief, this.ranks[0].brief);
      if (difference) throw new Error(`${this.nameOf(rank)} differs from rank 0: ${difference}`);
    }
    for (const rank of this.world.others) void this.watch(rank);
  }

  /** Not every launcher ends a job when one of its ranks dies, and none does when one is frozen. */
  private async watch(rank: number): Promise<void> {
    const { signal } = this.watching;
    const seconds = this.options['worker-timeout'];
    const silent = (): Error =>
      new Error(`${this.nameOf(rank)} has not answered within worker-timeout, ${seconds} s`);
    try {
      for (;;) {
        await watched(unlessAborted(this.calls.call(rank, 'ping'), signal), seconds, silent);
        await setTimeout(PING_MILLISECONDS, undefined, { signal });
      }
    } catch (error) {
      if (signal.aborted) return;
      this.world.failure ??= error;
      this.contact.abort(error);
    }
  }

  private async dismiss(outcome: Outcome): Promise<void> {
    this.watching.abort();
    const answers = Promise.allSettled(this.callAll('stop'));
    const silent = (): Error => new Error('A rank has not answered at the end of training');
    await watched(answers, this.options['worker-timeout'], silent).catch((error: unknown) => {
      this.world.failure ??= error;
    });
    // Only now, since the launcher kills all ranks once one has exited with a failure.
    for (const rank of this.world.others) this.calls.tell(rank, 'end', outcome);
    this.calls.close();
  }
}
