// How code on another thread, in another process or on another MPI rank is called: as `other.method(args)`.
// Arguments and results are cloned on the way, except for shared memory between threads.
import { type BirpcReturn, createBirpc } from 'birpc';

export type Remote<T> = {
  [Name in keyof T]: T[Name] extends (...args: infer Args) => infer Result
    ? (...args: Args) => Promise<Awaited<Result>>
    : never;
};

/** An object on which every method is passed to `send`. */
export function remoteOf<T>(send: (name: string, args: unknown[]) => Promise<unknown>): Remote<T> {
  return new Proxy({} as Remote<T>, {
    // With a `then`, it would be taken for a promise.
    get: (_, name: string) =>
      name === 'then' ? undefined : (...args: unknown[]) => send(name, args),
  });
}

/** The other end of `remoteOf`. */
export function invoke(target: object, name: string, args: unknown[]): unknown {
  return Reflect.apply(Reflect.get(target, name), target, args);
}

export type Connection<Theirs extends object> = BirpcReturn<Theirs, object>;

/** Calls over a channel of messages. The other end may call the methods of `ours`. */
export function connect<Theirs extends object>(
  ours: object | Promise<object>,
  post: (message: unknown) => void,
  on: (listener: (message: unknown) => void) => void,
): Connection<Theirs> {
  const resolver =
    (name: string) =>
    async (...args: unknown[]): Promise<unknown> =>
      invoke(await ours, name, args);
  return createBirpc<Theirs, object>(
    {},
    { post, on: (listener) => void on(listener), resolver, timeout: -1 },
  );
}
