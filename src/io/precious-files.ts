// Files that a command does not read, but that nobody who names them as an output means to lose.
import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import { isBinaryShortlist, SIGNATURE_BYTES } from './signatures.js';
import { readStart, readUnpackedStart } from './small-files.js';

export type Contents = 'text' | 'page' | 'model' | 'shortlist';

const OF_CHECKPOINT =
  /^(.*\.npz)(?<!\.optimizer\.npz)(\.optimizer\.npz|(\.progress|\.decoder)?\.yml)?$/;
/** By this a shortlist is found in a folder. */
export const SHORTLIST_NAME = /^lex\..*s2t/;
const OTHER_MODEL = /\.(safetensors|onnx|bin|bin\.gz)$/;

function holdsBinaryShortlist(path: string): boolean {
  try {
    return isBinaryShortlist(readUnpackedStart(path, SIGNATURE_BYTES));
  } catch {
    // It only begins as a gzipped file does.
    return false;
  }
}

/** What an existing file is, if it must not give way to such contents. */
export function whatIsPrecious(path: string, contents: Contents): string | undefined {
  const model = OF_CHECKPOINT.exec(path)?.[1];
  if (model && existsSync(`${model}.progress.yml`)) return 'part of a checkpoint';
  if (/\.(spm|spm\.gz|subwords)$/.test(path)) return 'a vocabulary';
  if (SHORTLIST_NAME.test(basename(path)) || holdsBinaryShortlist(path))
    return contents === 'shortlist' ? undefined : 'a shortlist';
  if (OTHER_MODEL.test(path)) return 'a model of another format';
  const start = String(readStart(path, 64));
  if (start.startsWith('PK\x03\x04')) return contents === 'model' ? undefined : 'a model';
  if (contents === 'model') return 'no model';
  const isPage = /\.html?(\.gz)?$/i.test(path) || /^\s*<(!doctype )?html/i.test(start);
  return contents === 'page' && !isPage ? 'no HTML page' : undefined;
}
