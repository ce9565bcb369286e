import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';

/**
 * Each line of its input lists the groups that are alive. The input ends when this process closes it
 * or dies, even by SIGKILL, and the groups of the last line are then ended.
 */
const REAPER = `trap '' HUP INT TERM
while read -r line; do groups=$line; done
[ -n "$groups" ] || exit 0
kill -s TERM -- $groups
sleep 0.5
kill -s KILL -- $groups`;

/** The number of a group that has emptied must be forgotten before the system gives it to another. */
const PRUNING_MILLISECONDS = 1000;

function hasMembers(group: number): boolean {
  try {
    return process.kill(-group, 0);
  } catch {
    return false;
  }
}

/** The process groups of a run's scripts, none of which outlives the run. */
export class ProcessGroups {
  private groups: number[] = [];
  private reaper?: { child: ChildProcess; exited: Promise<unknown>; pruning: NodeJS.Timeout };

  /** `leader` must have been spawned as `detached`, which gives it a group of its own. */
  add(leader: ChildProcess): void {
    if (leader.pid === undefined) return;
    if (!this.reaper) {
      const child = spawn('sh', ['-c', REAPER], {
        stdio: ['pipe', 'ignore', 'ignore'],
        detached: true,
      });
      child.stdin.on('error', () => {});
      // It must not hide that nothing else is left to wait for.
      child.unref();
      const pruning = setInterval(() => this.prune(), PRUNING_MILLISECONDS).unref();
      this.reaper = { child, exited: once(child, 'exit').catch(() => {}), pruning };
    }
    this.groups.push(leader.pid);
    this.tellReaper();
  }

  async end(): Promise<void> {
    const { reaper } = this;
    if (!reaper) return;
    this.prune();
    this.reaper = undefined;
    this.groups = [];
    clearInterval(reaper.pruning);
    reaper.child.ref();
    reaper.child.stdin?.end();
    await reaper.exited;
  }

  private prune(): void {
    const alive = this.groups.filter(hasMembers);
    if (alive.length === this.groups.length) return;
    this.groups = alive;
    this.tellReaper();
  }

  private tellReaper(): void {
    this.reaper?.child.stdin?.write(`${this.groups.map((group) => -group).join(' ')}\n`);
  }
}
