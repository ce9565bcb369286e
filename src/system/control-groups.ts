// Linux's control groups, by which containers and job schedulers limit a process.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

export function wordsOf(file: string): string[] {
  return existsSync(file) ? readFileSync(file, 'utf8').trim().split(/\s+/) : [];
}

/**
 * The numbers in these files, for the process's group and each above it: Slurm, for one, limits a job
 * and leaves its tasks unlimited. `files` has the names of each version. "max" is NaN.
 */
export function groupSettings(
  controller: 'cpu' | 'memory',
  files: { v1: string[]; v2: string[] },
  root: string,
): number[][] {
  return wordsOf(join(root, 'proc/self/cgroup')).flatMap((line) => {
    const [, controllers, path] = /^\d+:([^:]*):(.*)/.exec(line) ?? [];
    // Version 2 names no controllers, and version 1 has a tree for each.
    if (!path || (controllers !== '' && !controllers.split(',').includes(controller))) return [];
    const tree = join(root, 'sys/fs/cgroup', controllers && controller);
    const parts = path.split('/');
    return parts.map((_, depth) =>
      (controllers ? files.v1 : files.v2)
        .flatMap((file) => wordsOf(join(tree, ...parts.slice(0, depth + 1), file)))
        .map(Number),
    );
  });
}
