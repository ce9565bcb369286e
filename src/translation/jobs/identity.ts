// All that a job's output depends on. Every option counts unless it is listed here, and so does every
// file that an option names, so a new option cannot be forgotten.
import { randomUUID } from 'node:crypto';
import { createReadStream, readdirSync, type Stats, statSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { VERSION } from '../../common/version.js';
import type { Values } from '../../config/option.js';
import { configOptions } from '../../config/resolve.js';
import { checksumOf } from '../../io/checksum.js';
import { orNothing } from '../../io/file-uses.js';
import { partsOfModels } from '../../models/formats/open.js';
import type { LoadedModel } from '../loaded-model.js';
import { translationOptions } from '../options.js';

type Options = Values<typeof translationOptions>;

/** A value for each thing that can change, under its name in messages. */
export type Identity = Record<string, unknown>;

/** A config counts by the options that it gives, and devices only by their kind. */
const WITHOUT_EFFECT = new Set([
  ...Object.keys(configOptions),
  'cpu-threads',
  'cpu-affinity',
  'devices',
]);

const statusOf = (path: string): Stats | undefined => orNothing(() => statSync(path));

function stampOf(path: string): string {
  const status = statusOf(path);
  return `${status?.ino} ${status?.size} ${status?.mtimeMs}`;
}

function filesIn(item: unknown): string[] {
  if (typeof item !== 'string' || !statusOf(item)?.isDirectory()) return [];
  const paths = readdirSync(item)
    .toSorted()
    .map((name) => join(item, name));
  return paths.filter((path) => statusOf(path)?.isFile() && !path.endsWith('.lock'));
}

const partsOf = (models: string[]): string[] =>
  partsOfModels(models).map(({ path }) => String(path));

/** Made before the model is loaded, so that it notices a file that is replaced meanwhile. */
export class JobFiles {
  private readonly stamps: Map<string, string>;
  private readonly checksums = new Map<string, Promise<string>>();

  constructor(
    values: Options,
    private readonly signal: AbortSignal,
  ) {
    const paths = [...Object.values(values).flat().map(String), ...partsOf(values.models)];
    this.stamps = new Map(paths.map((path) => [path, stampOf(path)]));
  }

  /** Files count by their contents, so they may be moved, or copied to another machine. */
  async identityOf({ options, vocabularies }: LoadedModel<Options>): Promise<Identity> {
    const identity: Identity = { 'the version of graphgroup': VERSION };
    for (const [name, { isPath }] of Object.entries(translationOptions)) {
      if (WITHOUT_EFFECT.has(name)) continue;
      const items = [options[name as keyof Options]].flat();
      // A model's folder counts by its parts, since it may hold much else.
      if (isPath && name !== 'models' && name !== 'vocabs') items.push(...items.flatMap(filesIn));
      const described = await Promise.all(items.map((item) => this.describe(item, isPath)));
      identity[isPath ? `the file of "${name}"` : `the option "${name}"`] = described;
    }
    const parts = await Promise.all(
      partsOf(options.models).map((path) => this.describe(path, true)),
    );
    identity['a file that comes with the model'] = parts;
    identity['the vocabulary'] = vocabularies.map((each) => [
      each.fingerprint(),
      each.languageTags,
    ]);
    identity['the choice of CPU or GPU'] = options.devices.length > 0 && !options['cpu-threads'];
    // As it will be read back.
    return JSON.parse(JSON.stringify(identity)) as Identity;
  }

  /** An option that is not declared as a path may still have one among its values. */
  private async describe(item: unknown, isPath = false): Promise<unknown> {
    const status = typeof item === 'string' ? statusOf(item) : undefined;
    if (!status) return item;
    if (status.isDirectory()) return isPath ? 'folder' : item;
    // What a pipe held cannot be checked, so it equals nothing.
    if (!status.isFile()) return randomUUID();
    const path = item as string;
    if (!this.checksums.has(path)) this.checksums.set(path, this.checksum(path));
    const checksum = await this.checksums.get(path);
    return isPath ? checksum : [path, checksum];
  }

  private async checksum(path: string): Promise<string> {
    const stream = createReadStream(path, { highWaterMark: 2 ** 20, signal: this.signal });
    const { bytes, crc32 } = await checksumOf(stream);
    const stamp = this.stamps.get(path);
    return stamp && stamp !== stampOf(path) ? randomUUID() : `${bytes} bytes, crc32 ${crc32}`;
  }
}

/** What differs, in words. */
export function changesBetween(before: Identity, now: Identity): string[] {
  const show = (value: unknown): string => [value].flat(2).join(' ') || 'not given';
  return Object.keys({ ...before, ...now })
    .filter((name) => !isDeepStrictEqual(before[name], now[name]))
    .map((name) =>
      name.startsWith('the option') ? `${name} (it was ${show(before[name])})` : name,
    );
}
