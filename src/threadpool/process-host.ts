// The main module of a WorkerProcess. If its module does not load, each call reports that.
import { connect } from './remote.js';

const tasks: Promise<object> = import(process.argv[2]);
connect(
  tasks,
  (message) => process.send!(message),
  (listener) => process.on('message', listener),
);
process.on('disconnect', () => process.exit());
// A terminal or a job scheduler signals the whole group. The parent needs this process to finish its update.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => {});
