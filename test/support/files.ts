import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';

/** A folder that lasts for one test, with these files in it. */
export function scratch(files = {}) {
  const path = mkdtempSync(join(tmpdir(), 'graphgroup-test-'));
  onTestFinished(() => rmSync(path, { recursive: true }));
  const folder = {
    path,
    at: (name) => join(path, name),
    read: (name) => readFileSync(join(path, name), 'utf8'),
    write: (name, contents) => writeFileSync(join(path, name), contents),
  };
  for (const [name, contents] of Object.entries(files)) folder.write(name, contents);
  return folder;
}

/** A scratch copy of a run recorded from Marian. */
export function marianCase(name) {
  const folder = scratch();
  const source = fileURLToPath(new URL(`../marian-cases/${name}`, import.meta.url));
  cpSync(source, folder.path, { recursive: true });
  return folder;
}

export function linesOf(text) {
  return text.replace(/\n$/, '').split('\n');
}

export function textOf(lines) {
  return lines.map((line) => `${line}\n`).join('');
}

export function projectFile(name) {
  return readFileSync(new URL(`../../${name}`, import.meta.url), 'utf8');
}
