import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';

const asModule = (code) => `data:text/javascript,${encodeURIComponent(code)}`;
const NAMING_HOOK = asModule(`
  import { writeSync } from 'node:fs';
  export function load(url, context, next) {
    writeSync(2, url + '\\n');
    return next(url, context);
  }`);
const PRELOAD = asModule(
  `import { register } from 'node:module'; register(${JSON.stringify(NAMING_HOOK)});`,
);

function packagesLoadedBy(command) {
  const args = ['--import', PRELOAD, 'bin/graphgroup.js', ...command.split(' ')];
  const { status, stderr } = spawnSync(process.execPath, args, { input: 'a b', encoding: 'utf8' });
  expect(status).toBe(0);
  return [...new Set(stderr.match(/(?<=node_modules\/)[^/]+/g))].toSorted();
}

test.for(['--version', '--help', 'train --help'])('%s loads two small packages', (command) => {
  expect(packagesLoadedBy(command)).toEqual(['fastest-levenshtein', 'js-yaml']);
});

test.for(['vocab', 'train --dump-config'])('%s does not load tfjs', (command) => {
  const packages = packagesLoadedBy(command);
  expect(packages).toContain('yargs');
  expect(packages).not.toContain('@tensorflow');
});
