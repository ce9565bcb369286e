// Calls of another rank's methods, with arguments and results that can be cloned.
import { messageOf } from '../common/errors.js';
import type { World } from './world.js';

type Methods<T> = { [Name in keyof T]: (...args: never[]) => unknown };

type Message =
  /** One without an id wants no answer. */
  | { id?: number; name: string; args: unknown[] }
  | { id: number; result: unknown }
  | { id: number; error: string; stack?: string };

/** Never used twice, so that a late answer to an earlier run's call is passed over. */
let lastId = 0;

export class Calls<Theirs extends Methods<Theirs>> {
  private readonly open = new Map<
    number,
    { resolve(result: unknown): void; reject(error: Error): void }
  >();

  constructor(
    private readonly world: World,
    /** What other ranks may call, from `serve` until `close`. */
    private readonly ours: object,
  ) {}

  serve(): void {
    this.world.listen((message, rank) => this.receive(message as Message, rank));
  }

  close(): void {
    this.world.stopListening();
  }

  call<Name extends keyof Theirs>(
    rank: number,
    name: Name,
    ...args: Parameters<Theirs[Name]>
  ): Promise<Awaited<ReturnType<Theirs[Name]>>> {
    const id = ++lastId;
    return new Promise((resolve, reject) => {
      this.world.post(rank, { id, name, args });
      this.open.set(id, { resolve, reject });
    });
  }

  tell<Name extends keyof Theirs>(
    rank: number,
    name: Name,
    ...args: Parameters<Theirs[Name]>
  ): void {
    this.world.post(rank, { name, args });
  }

  private receive(message: Message, rank: number): void {
    if ('name' in message) return void this.answer(message, rank);
    const call = this.open.get(message.id);
    this.open.delete(message.id);
    if ('result' in message) call?.resolve(message.result);
    else call?.reject(Object.assign(new Error(message.error), { stack: message.stack }));
  }

  private async answer(
    { id, name, args }: Extract<Message, { name: string }>,
    rank: number,
  ): Promise<void> {
    const reply = (outcome: object): void => void (id && this.world.post(rank, { id, ...outcome }));
    try {
      reply({
        result: await (this.ours as Record<string, (...args: unknown[]) => unknown>)[name](...args),
      });
    } catch (error) {
      reply({ error: messageOf(error), stack: (error as Error | undefined)?.stack });
    }
  }
}
