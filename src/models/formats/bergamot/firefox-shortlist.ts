// Firefox names a model and its shortlist by their languages: model.ende.*.bin and lex.50.50.ende.s2t.bin.
import { readdirSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { someOf } from '../../../common/errors.js';
import { SHORTLIST_NAME } from '../../../io/precious-files.js';
import { namesLike } from './firefox-folder.js';

const PAIR_OF_SHORTLIST = /^lex\.(?:\d+\.\d+\.)?([a-z]{4,6})\.s2t\./;
const PAIR_OF_MODEL = /^model\.([a-z]{4,6})\.intgemm/;

const isFolder = (path: string): boolean =>
  statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;

function pairOfModel(model: string): string | undefined {
  const names = isFolder(model) ? readdirSync(model) : [basename(model)];
  return names.map((name) => PAIR_OF_MODEL.exec(name)?.[1]).find(Boolean);
}

/** The file that `given` is, or the shortlist for `model` in that folder. */
export function firefoxShortlist(given: string, model: string): string {
  const pair = pairOfModel(model);
  const suits = (name: string): boolean =>
    !pair || (PAIR_OF_SHORTLIST.exec(name)?.[1] ?? pair) === pair;
  if (!isFolder(given)) {
    if (suits(basename(given))) return given;
    // The two directions of a pair often share their vocabulary, so only the name can tell.
    throw new Error(
      `By its name, the shortlist ${given} is not for the languages of ${model}, which are ${pair}. Give the one that came with the model`,
    );
  }
  const names = namesLike(SHORTLIST_NAME, readdirSync(given).toSorted()).filter(suits);
  // Unpacking may have left the gzipped file beside its contents.
  const found = names.filter(
    (name) => !(name.endsWith('.gz') && names.includes(name.slice(0, -3))),
  );
  if (found.length === 1) return join(given, found[0]);
  throw new Error(
    found.length === 0
      ? `The folder ${given} has no shortlist (lex.*s2t*) for ${model}. Give the file's own path, or make one with graphgroup shortlist`
      : `The folder ${given} has more than one shortlist: ${someOf(found)}. Give the file's own path`,
  );
}
