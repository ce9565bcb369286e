// Whether two ranks were asked to train the same thing.
import { statSync } from 'node:fs';
import { basename } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { excerpt } from '../../common/errors.js';
import { VERSION } from '../../common/version.js';
import { type Checksum, checksumOfFile } from '../../io/checksum.js';
import { type TrainingOptions, trainingOptions } from '../options/all.js';

type Name = keyof TrainingOptions;

/** Those that describe a machine. Each rank keeps its own. */
export const MACHINE_OPTIONS = [
  'devices',
  'cpu-threads',
  'cpu-affinity',
  'data-threads',
  'optimizer-threads',
  'optimizer-offload',
  'shards',
  'tempdir',
] as const satisfies Name[];

const INPUTS = [
  'train-sets',
  'general-sets',
  'valid-sets',
  'vocabs',
  'guided-alignment',
  'data-weighting',
  'model-module',
] as const satisfies Name[];

export interface Brief {
  version: string;
  /** Paths are without their folders, which may be mounted anywhere. */
  options: Record<string, unknown>;
  /** In the same order on all ranks that agree on the options. A file that is not there has no checksum. */
  inputs: { path: string; checksum?: Checksum }[];
}

export async function briefOf(values: TrainingOptions): Promise<Brief> {
  const options = (Object.keys(trainingOptions) as Name[])
    .filter((name) => !(MACHINE_OPTIONS as Name[]).includes(name))
    .map((name) => {
      const isPath = trainingOptions[name].isPath;
      return [
        name,
        isPath ? [values[name]].flat().map((path) => basename(String(path))) : values[name],
      ];
    });
  const inputs = INPUTS.flatMap((name) => values[name]).map(async (path) => ({
    path,
    // Reading a pipe would use it up.
    checksum: statSync(path, { throwIfNoEntry: false })?.isFile()
      ? await checksumOfFile(path)
      : undefined,
  }));
  return {
    version: VERSION,
    options: Object.fromEntries(options),
    inputs: await Promise.all(inputs),
  };
}

/** The first way in which another rank's brief differs from the leader's. */
export function differenceOf(other: Brief, leader: Brief): string | undefined {
  if (other.version !== leader.version)
    return `it has graphgroup ${other.version}, not ${leader.version}`;
  const name = Object.keys(leader.options).find(
    (each) => !isDeepStrictEqual(other.options[each], leader.options[each]),
  );
  if (name) {
    const [theirs, ours] = [other, leader].map(({ options }) =>
      excerpt(JSON.stringify(options[name])),
    );
    return `its "${name}" is ${theirs}, not ${ours}`;
  }
  // Only the leader reads the corpus, so another rank may do without a copy.
  const input = other.inputs.find(({ checksum }, i) => {
    const wanted = leader.inputs[i].checksum;
    return checksum && wanted && !isDeepStrictEqual(checksum, wanted);
  });
  return input && `its ${input.path} has other contents`;
}
