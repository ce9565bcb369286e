// The option `shortlist`. The table stays on the main thread, and a worker gets only a batch's candidates.
import type { Logger } from 'pino';
import type { Vocabulary } from '../data/vocabulary.js';
import { firefoxShortlist } from '../models/formats/bergamot/firefox-shortlist.js';
import type { ShortlistArguments } from '../shortlist/options.js';
import { readShortlist } from '../shortlist/read.js';
import { candidateChooser, type Shortlist, targetsOf } from '../shortlist/shortlist.js';
import type { Ask } from './inference.js';
import type { Query } from './text-model.js';

/** The source tokens that are seen before a shortlist is doubted. */
const LEAST_TOKENS = 30;

export interface ShortlistingOptions {
  shortlist?: ShortlistArguments;
  'force-decode'?: boolean;
}

interface Shortlisting {
  /** With the file in place of a folder. */
  options: Pick<ShortlistingOptions, 'shortlist'>;
  /** Makes an `Ask` search among each batch's candidates. Scoring is unchanged. */
  restrict(ask: Ask): Ask;
}

interface Model {
  /** As the user gave it. */
  path: string;
  vocabularies: Vocabulary[];
}

export async function loadShortlist(
  [given, ...rest]: ShortlistArguments,
  model: Model,
  logger: Logger,
): Promise<{ path: string; shortlist: Shortlist } | undefined> {
  // A language model is refused by the command, which knows what to use instead.
  if (given === undefined || model.vocabularies.length < 2) return undefined;
  const path = firefoxShortlist(String(given), model.path);
  const shortlist = await readShortlist(path, rest, model.vocabularies, logger);
  logger.info(`Using the shortlist ${path}: first ${shortlist.first}, best ${shortlist.best}`);
  return { path, shortlist };
}

/**
 * No file tells its direction where both languages share a vocabulary. But the text does: the returned
 * function is given each batch's source ids, and warns once if most tokens so far have no translation.
 */
function coverageWatcher(
  shortlist: Shortlist,
  end: number,
  logger: Logger,
): (ids: Int32Array) => void {
  let tokens = 0;
  let uncovered = 0;
  let hasWarned = false;
  return (ids) => {
    if (hasWarned) return;
    for (const id of ids) {
      if (id === end) continue;
      tokens++;
      if (targetsOf(shortlist, id).length === 0) uncovered++;
    }
    hasWarned = tokens >= LEAST_TOKENS && 2 * uncovered > tokens;
    if (hasWarned) {
      logger.warn(
        `The shortlist has no translation for ${uncovered} of the first ${tokens} source tokens, so translations will be poor. ` +
          'It may be for the other direction, or for another model',
      );
    }
  };
}

export async function shortlisting(
  { shortlist: given = [], 'force-decode': isForced }: ShortlistingOptions,
  model: Model,
  logger: Logger,
): Promise<Shortlisting> {
  if (given.length > 0 && isForced) {
    throw new Error(
      'Option "force-decode" does not go with "shortlist", which may lack the tokens of a prefix. Leave one out, or clear the shortlist of a config with --shortlist []',
    );
  }
  const loaded = await loadShortlist(given, model, logger);
  if (!loaded) return { options: {}, restrict: (ask) => ask };
  const { path, shortlist } = loaded;
  const candidatesOf = candidateChooser(shortlist, model.vocabularies);
  const watch = coverageWatcher(shortlist, model.vocabularies[0].end, logger);

  function restricted(query: Query): Query {
    if (query.kind !== 'search') return query;
    watch(query.source.ids);
    return { ...query, settings: { ...query.settings, shortlist: candidatesOf(query.source.ids) } };
  }
  return {
    options: { shortlist: [path, ...given.slice(1)] },
    restrict: (ask) => (queries) => ask(queries.map(restricted)),
  };
}
