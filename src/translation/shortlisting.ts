// The option `shortlist`. The table stays on the main thread, and a worker gets only a batch's candidates.
import type { Logger } from 'pino';
import type { Vocabulary } from '../data/vocabulary.js';
import { firefoxShortlist } from '../models/formats/bergamot/firefox-shortlist.js';
import type { ShortlistArguments } from '../shortlist/options.js';
import { readShortlist } from '../shortlist/read.js';
import { candidateChooser, type Shortlist } from '../shortlist/shortlist.js';
import type { Ask } from './inference.js';

interface Model {
  /** As the user gave it. */
  path: string;
  vocabularies: Vocabulary[];
}

export async function loadShortlist(
  [given, ...rest]: ShortlistArguments,
  model: Model,
  logger: Logger,
): Promise<Shortlist | undefined> {
  // A language model is refused by the command, which knows what to use instead.
  if (given === undefined || model.vocabularies.length < 2) return undefined;
  const path = firefoxShortlist(String(given), model.path);
  const shortlist = await readShortlist(path, rest, model.vocabularies, logger);
  logger.info(`Using the shortlist ${path}: first ${shortlist.first}, best ${shortlist.best}`);
  return shortlist;
}

/** Returns a function that makes an `Ask` search among each batch's candidates. Scoring is unchanged. */
export async function shortlisting(
  option: ShortlistArguments = [],
  model: Model,
  logger: Logger,
): Promise<(ask: Ask) => Ask> {
  const shortlist = await loadShortlist(option, model, logger);
  if (!shortlist) return (ask) => ask;
  const candidatesOf = candidateChooser(shortlist, model.vocabularies);
  return (ask) => (queries) =>
    ask(
      queries.map((query) => {
        if (query.kind !== 'search') return query;
        const settings = { ...query.settings, shortlist: candidatesOf(query.source.ids) };
        return { ...query, settings };
      }),
    );
}
