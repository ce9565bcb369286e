// The ranks of the MPI job, as this process reaches them. MPI starts once, so there is one of these.
import { deserialize, serialize } from 'node:v8';
import { inContext } from '../common/errors.js';
import { range } from '../common/numbers.js';
import { loadMpi, MPI_REMEDY, type MpiAddon } from './addon.js';
import type { Place } from './launch.js';

type Listener = (message: unknown, rank: number) => void;

export class World implements Place {
  readonly rank: number;
  readonly size: number;
  readonly others: number[];
  /** Why arrays can no longer be moved: a transfer that was given up would be matched with a later one. */
  failure?: unknown;
  /** Each holds on to its array. */
  private readonly transfers = new Map<number, { data: unknown; end: () => void }>();
  private lastId = 0;
  private listener?: Listener;
  private readonly unheard: Parameters<Listener>[] = [];

  constructor(private readonly addon: MpiAddon) {
    ({ rank: this.rank, size: this.size } = addon.start((id, rank, message) =>
      message ? this.hear(deserialize(message), rank) : this.endTransfer(id),
    ));
    this.others = range(this.size).filter((rank) => rank !== this.rank);
    addon.keepAlive(false);
    process.on('exit', (status) => addon.stop(status === 0 && !this.listener && !this.failure));
  }

  /** It grows for as long as rank 0's process runs and can be reached. */
  get heartbeats(): number {
    return this.addon.heartbeats();
  }

  /** The listener also gets the messages that have come while there was none. */
  listen(listener: Listener): void {
    if (this.listener) throw new Error('The ranks can train only one model at a time');
    this.listener = listener;
    this.addon.keepAlive(true);
    for (const [message, rank] of this.unheard.splice(0)) this.hear(message, rank);
  }

  stopListening(): void {
    this.listener = undefined;
    this.addon.keepAlive(false);
  }

  /** Messages to a rank arrive in order. */
  post(rank: number, message: unknown): void {
    void this.transfer(serialize(message), (id, data) => this.addon.sendMessage(id, rank, data));
  }

  /** Each array that is sent to a rank fills the next that it receives from this one. */
  send(rank: number, floats: Float32Array): Promise<void> {
    return this.transfer(floats, (id) => this.addon.sendFloats(id, rank, floats));
  }

  receive(rank: number, floats: Float32Array): Promise<void> {
    return this.transfer(floats, (id) => this.addon.receiveFloats(id, rank, floats));
  }

  trade(rank: number, sent: Float32Array, received: Float32Array): Promise<unknown> {
    return Promise.all([this.receive(rank, received), this.send(rank, sent)]);
  }

  private hear(message: unknown, rank: number): void {
    if (this.listener) this.listener(message, rank);
    else this.unheard.push([message, rank]);
  }

  private transfer<T>(data: T, begin: (id: number, data: T) => void): Promise<void> {
    const id = ++this.lastId;
    begin(id, data);
    return new Promise((end) => this.transfers.set(id, { data, end }));
  }

  private endTransfer(id: number): void {
    this.transfers.get(id)!.end();
    this.transfers.delete(id);
  }
}

let world: World | undefined;

/** The first call blocks until all ranks have made it. */
export function joinWorld({ size }: Place): World {
  try {
    world ??= new World(loadMpi());
    if (world.size === size) return world;
    throw new Error(
      `MPI finds only ${world.size}: the addon was built for another launcher. ${MPI_REMEDY}`,
    );
  } catch (error) {
    throw inContext(`Cannot train on ${size} ranks`, error);
  }
}
