// The main module of a WorkerProcess.

export interface Call {
  name: string;
  message: unknown;
}

export type Reply = { result: unknown } | { error: unknown };

const tasks: Promise<Record<string, (message: unknown) => unknown>> = import(process.argv[2]);

process.on('message', async ({ name, message }: Call) => {
  let reply: Reply;
  try {
    reply = { result: await (await tasks)[name](message) };
  } catch (error) {
    reply = { error };
  }
  process.send!(reply);
});
process.on('disconnect', () => process.exit());
// A terminal or a job scheduler signals the whole group. The parent needs this process to finish its update.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => {});
