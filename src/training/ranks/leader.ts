// The first rank's hold on the others, from the moment that they agree until they are dismissed.
import { setMaxListeners } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import type { Logger } from 'pino';
import { inContext, messageOf } from '../../common/errors.js';
import { unlessAborted } from '../../common/signals.js';
import type { World } from '../../mpi/world.js';
import { connect, type Connection, type Remote, remoteOf } from '../../threadpool/remote.js';
import { watched } from '../../threadpool/watchdog.js';
import type { TrainingResult } from '../events.js';
import type { CoreShare } from '../graph-group/settings.js';
import type { TrainingOptions } from '../options/all.js';
import type { Equipment } from '../workers/local-devices.js';
import { differenceOf } from './agreement.js';
import {
  type Follower,
  type Introduction,
  introductionOf,
  type Notes,
  type RunEnd,
} from './follower.js';

const PING_MILLISECONDS = 1000;

function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

export class Leader {
  /** Ranks 1 and up. A call's error names its rank, and it is given up if any rank stops answering. */
  readonly followers: Remote<Follower>[];
  private readonly connections: Connection<Follower>[];
  private ranks: Introduction[] = [];
  private readonly stopping = new AbortController();
  /** Aborted when a rank no longer answers. */
  private readonly contact = new AbortController();
  private readonly watching = new AbortController();

  constructor(
    readonly world: World,
    private readonly options: TrainingOptions,
    private readonly logger: Logger,
  ) {
    setMaxListeners(0, this.contact.signal, this.watching.signal);
    const listeners = new Map<number, (message: unknown) => void>();
    this.connections = world.others.map((rank) =>
      connect(
        this.notesOf(rank),
        (message) => world.post(rank, message),
        (listener) => listeners.set(rank, listener),
      ),
    );
    this.followers = world.others.map((rank) =>
      remoteOf((name, args) => this.call(rank, name, args)),
    );
    world.listen((message, rank) => listeners.get(rank)!(message));
  }

  /** Runs `train` if all ranks agree on what that means. Its signal is aborted when any rank's is. */
  async lead(
    signal: AbortSignal,
    train: (signal: AbortSignal) => Promise<TrainingResult>,
  ): Promise<TrainingResult> {
    const stop = (): void => this.stopping.abort();
    if (signal.aborted) stop();
    signal.addEventListener('abort', stop, { signal: this.watching.signal });
    try {
      await this.meet();
      const result = await train(this.stopping.signal);
      await this.dismiss({ result });
      return result;
    } catch (error) {
      await this.dismiss({ error: messageOf(error) });
      throw error;
    }
  }

  /** A step in which ranks trade arrays. If one fails, the others may wait for it for ever. */
  async together<T>(begin: () => Promise<T>[]): Promise<T[]> {
    if (this.world.failure) throw this.world.failure;
    try {
      return await unlessAborted(Promise.all(begin()), this.contact.signal);
    } catch (error) {
      throw (this.world.failure ??= error);
    }
  }

  shareOf(rank: number): CoreShare {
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
    const theirs = this.followers.map((each, i) => each.equip(this.shareOf(i + 1)));
    const all = [own, ...(await Promise.all(theirs))];
    for (const [rank, { backend, devices, gpus }] of all.entries()) {
      const name = this.nameOf(rank);
      const cores = this.ranks[rank].cores.length;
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

  private call(rank: number, name: string, args: unknown[]): Promise<unknown> {
    const named = this.connections[rank - 1]
      .$callRaw({ method: name, args })
      .catch((error: unknown) => {
        throw inContext(this.nameOf(rank), error);
      });
    return unlessAborted(named, this.contact.signal);
  }

  private notesOf(rank: number): Notes {
    return {
      warn: (message) => this.logger.warn(`${this.nameOf(rank)}: ${message}`),
      stop: () => {
        if (!this.stopping.signal.aborted)
          this.logger.info(`${this.nameOf(rank)} has been told to stop`);
        this.stopping.abort();
      },
    };
  }

  private nameOf(rank: number): string {
    return `Rank ${rank}${this.ranks[rank] ? ` on ${this.ranks[rank].host}` : ''}`;
  }

  private async meet(): Promise<void> {
    if (this.world.failure) throw inContext('The ranks cannot train again', this.world.failure);
    const theirs = this.followers.map((each) => each.introduce());
    this.ranks = await Promise.all([introductionOf(this.options), ...theirs]);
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
    const silent = `${this.nameOf(rank)} has not answered within worker-timeout, ${seconds} s`;
    try {
      for (;;) {
        await watched(unlessAborted(this.connections[rank - 1].ping(), signal), seconds, silent);
        await setTimeout(PING_MILLISECONDS, undefined, { signal });
      }
    } catch (error) {
      if (signal.aborted) return;
      this.world.failure ??= error;
      this.contact.abort(error);
    }
  }

  private async dismiss(end: RunEnd): Promise<void> {
    this.watching.abort();
    const answers = Promise.allSettled(this.followers.map((each) => each.stop()));
    const silent = 'A rank has not answered at the end of training';
    await watched(answers, this.options['worker-timeout'], silent).catch((error: unknown) => {
      this.world.failure ??= error;
    });
    // Only now, since the launcher kills all ranks once one has exited with a failure.
    await Promise.all(this.connections.map((each) => each.end.asEvent(end)));
    this.world.stopListening();
  }
}
