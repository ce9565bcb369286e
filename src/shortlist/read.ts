import type { Logger } from 'pino';
import { inContext } from '../common/errors.js';
import { LIMITS } from '../common/limits.js';
import type { Vocabulary } from '../data/vocabulary.js';
import { requireFile } from '../io/files.js';
import { isReadOnce } from '../io/lines.js';
import { isBinaryShortlist, POINTER_BYTES, requireNoPointer } from '../io/signatures.js';
import { readUnpacked, readUnpackedStart } from '../io/small-files.js';
import { parseBinary } from './binary.js';
import { DEFAULT_BEST, DEFAULT_FIRST, type ShortlistArguments } from './options.js';
import type { Shortlist } from './shortlist.js';
import { readText } from './text.js';

/** Either of Marian's forms, gzipped or not. `given` is what follows the file in the option `shortlist`. */
export async function readShortlist(
  path: string,
  given: ShortlistArguments,
  vocabularies: Vocabulary[],
  logger: Logger,
): Promise<Shortlist> {
  requireFile(path, 'shortlist');
  try {
    if (isReadOnce(path)) throw new Error('it is a pipe or a device. Save it as a file');
    const head = readUnpackedStart(path, POINTER_BYTES);
    requireNoPointer(head);
    const numbers = given.filter((value) => typeof value === 'number');
    if (!isBinaryShortlist(head)) {
      const [first = DEFAULT_FIRST, best = DEFAULT_BEST, threshold = 0] = numbers;
      return await readText(path, { first, best, threshold }, vocabularies, logger);
    }
    const shortlist = parseBinary(readUnpacked(path, LIMITS.shortlistBytes), vocabularies);
    if (numbers.length > 1 || numbers[0] > 1)
      logger.info(`The shortlist ${path} is binary, so the numbers after it have no effect`);
    return shortlist;
  } catch (error) {
    throw inContext(`Cannot use the shortlist ${path}`, error);
  }
}
