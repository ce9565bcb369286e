// Runs graphgroup on a pseudo-terminal, and shows its output on xterm.js's screen.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import xterm from '@xterm/headless';
import { onTestFinished } from 'vitest';
import { BIN } from './cli.js';

export function inTerminal({ skip }, folder, args, columns = 100) {
  const version = spawnSync('script', ['--version'], { encoding: 'utf8' }).stdout;
  skip(!version?.includes('util-linux'), "put util-linux's script on the PATH");
  const command = `stty cols ${columns} rows 24; echo $$ >pid; exec "$NODE" "$BIN" ${args}`;
  const child = spawn('script', ['-qefc', command, '/dev/null'], {
    cwd: folder.path,
    env: { ...process.env, TERM: 'xterm', SHELL: '/bin/sh', NODE: process.execPath, BIN },
  });
  onTestFinished(() => child.kill('SIGKILL'));
  const run = {
    output: '',
    status: once(child, 'close').then(([status]) => status),
    type: (keys) => child.stdin.write(keys),
    kill: (signal) => process.kill(Number(folder.read('pid')), signal),
    /** The lines that a person would see after `output`, with those that wrapped joined again. */
    async screen(output = run.output) {
      const terminal = new xterm.Terminal({
        cols: columns,
        scrollback: 1e5,
        allowProposedApi: true,
      });
      await new Promise((resolve) => terminal.write(output, resolve));
      const { active } = terminal.buffer;
      let text = '';
      for (let i = 0; i < active.length; i++) {
        const row = active.getLine(i);
        text += `${row.isWrapped ? '' : '\n'}${row.translateToString(true)}`;
      }
      return text.trim().split('\n');
    },
  };
  child.stdout.setEncoding('utf8').on('data', (data) => (run.output += data));
  return run;
}
