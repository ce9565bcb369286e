// What a format of models has to provide. Each is in a file of its own.
import type { Logger } from 'pino';
import type { StoredVocabulary } from '../../data/stored-vocabulary.js';
import type { Contents } from '../../io/files.js';
import type { NamedArrays } from '../../io/npz.js';
import type { Shortlist } from '../../shortlist/shortlist.js';
import type { ModelFile } from '../model-file.js';
import type { Architecture } from '../transformer/options.js';

/** A kind of folder that a model is published in. */
export interface FolderFormat {
  /** What it is and what it has, for a folder that is of no kind: `a Firefox model (model.*.bin)`. */
  description: string;
  /** Whether a folder with files of these names is of this kind, even if some are missing. */
  recognizes(names: string[]): boolean;
  /** The paths of the files that `read` uses. */
  parts(folder: string, names: string[]): string[];
  read(folder: string, names: string[]): Promise<ModelFile>;
}

/** A translation model with all that it needs, checked against one another. */
export interface WholeModel {
  path: string;
  architecture: Architecture;
  /** Exactly the tensors of the architecture, as float32. */
  tensors: NamedArrays;
  /** Source and target, with as many tokens as their tables have rows. One object if they are the same. */
  vocabularies: StoredVocabulary[];
  fingerprints: string[];
  isFromMarian: boolean;
  search: {
    'beam-size': number;
    normalize: number;
    'word-penalty': number;
    'max-length-factor': number;
    'allow-unk': boolean;
  };
  shortlist?: Shortlist;
}

/** The files of a folder, by their paths within it. */
export type Files = Map<string, Contents>;

/** Throws for a model that the format cannot express. */
export type Exporter = (model: WholeModel, logger: Logger) => Files | Promise<Files>;

/** Refuses a model, and names each option whose value is none of those that `format` has. */
export function requireOptions(
  format: string,
  { path, architecture }: WholeModel,
  expressible: { [Name in keyof Architecture]?: Architecture[Name][] },
): void {
  const faults = Object.entries(expressible).flatMap(([name, values]) => {
    const found = JSON.stringify(architecture[name as keyof Architecture]);
    const allowed = values.map((value) => JSON.stringify(value));
    return allowed.includes(found) ? [] : `"${name}" is ${found}, not ${allowed.join(' or ')}`;
  });
  if (faults.length > 0)
    throw new Error(
      `The format ${format} cannot express ${path}: its option ${faults.join(', and ')}`,
    );
}
