// Which languages of a TMX file are its source and target.
import { excerpt } from '../common/errors.js';
import type { LineLogger } from '../common/logger.js';
import { sum, withCommas } from '../common/numbers.js';
import { isReadOnce } from '../io/lines.js';
import { isTmx } from './options.js';
import type { CorpusFiles } from './rows.js';
import { canonicalTag, readUnits, sideOf } from './tmx.js';

interface Survey {
  sourceLanguage: string;
  /** Each language once, in its first spelling. */
  tags: string[];
  /** For each combination of languages, the units that have it. */
  combinations: { tags: string[]; units: number }[];
}

/** Reads the whole file, so a fault in it shows before anything else is done. */
async function survey(path: string, signal?: AbortSignal): Promise<Survey> {
  const combinations = new Map<string, Survey['combinations'][number]>();
  let sourceLanguage = '';
  for await (const group of readUnits(path)) {
    signal?.throwIfAborted();
    ({ sourceLanguage } = group);
    for (const unit of group.units) {
      const tags = unit.map(({ language }) => language);
      const key = tags.toSorted().join(' ');
      const combination = combinations.get(key) ?? { tags, units: 0 };
      combination.units++;
      combinations.set(key, combination);
    }
  }
  const spellings = new Map<string, string>();
  for (const tag of [...combinations.values()].flatMap(({ tags }) => tags))
    if (!spellings.has(canonicalTag(tag))) spellings.set(canonicalTag(tag), tag);
  return {
    sourceLanguage,
    tags: [...spellings.values()],
    combinations: [...combinations.values()],
  };
}

/** The header's source and the one other language, if the file leaves no doubt. */
function evidentLanguages({ sourceLanguage, tags }: Survey, sides: number): string[] | undefined {
  if (sides === 1) return tags.length === 1 ? tags : undefined;
  // A header may say en-US where the units say en.
  const source = [sourceLanguage, canonicalTag(sourceLanguage).split('-')[0]].find((language) =>
    tags.some((tag) => sideOf(tag, [language]) === 0),
  );
  const others = tags.filter((tag) => sideOf(tag, [source ?? '']) !== 0);
  return source && others.length === 1 ? [source, others[0]] : undefined;
}

function unitsWith({ combinations }: Survey, languages: string[]): number {
  const hasAll = (tags: string[]): boolean =>
    languages.every((_, side) => tags.some((tag) => sideOf(tag, languages) === side));
  return sum(combinations.map(({ tags, units }) => (hasAll(tags) ? units : 0)));
}

function refusal(problem: string, found: Survey, sides: number): Error {
  const counted = found.tags.map((tag) => `${tag} (${withCommas(unitsWith(found, [tag]))})`);
  const flag = sides === 1 ? '--languages LANGUAGE' : '--languages SOURCE TARGET';
  return new Error(
    `${problem}. Its languages, with their units, are ${excerpt(counted.join(', '))}. Choose with ${flag}`,
  );
}

/**
 * Makes a TMX file ready to be read, and logs what it gives. Other files are returned as they are.
 * With nothing `asked`, the file's header decides.
 */
export async function withLanguages(
  files: CorpusFiles,
  asked: string[],
  logger: LineLogger,
  signal?: AbortSignal,
): Promise<CorpusFiles> {
  const [path] = files.paths;
  if (!isTmx(path)) return files;
  const sides = files.columns.length;
  if (isReadOnce(path)) throw new Error(`${path} is a pipe, but TMX must be a file`);
  if (
    asked.length > 0 &&
    (asked.length !== sides || new Set(asked.map(canonicalTag)).size < sides)
  ) {
    const wanted = sides === 1 ? '1 language' : '2 different languages, source and target';
    throw new Error(`Option "languages" needs ${wanted}, not ${asked.join(' ')}`);
  }
  const found = await survey(path, signal);
  if (found.tags.length === 0) throw new Error(`${path} has no unit with a language and text`);
  const languages = asked.length > 0 ? asked : evidentLanguages(found, sides);
  if (!languages) throw refusal(`It is unclear which languages of ${path} to use`, found, sides);
  const pairs = unitsWith(found, languages);
  if (pairs === 0) throw refusal(`${path} has no unit in ${languages.join(' and ')}`, found, sides);

  const direction = languages
    .map((_, side) => found.tags.filter((tag) => sideOf(tag, languages) === side).join(' and '))
    .join(' to ');
  const origin = asked.length > 0 ? '' : ', as its header says';
  const lacking = unitsWith(found, []) - pairs;
  logger.info(
    `[data] Reading ${path} as ${direction}${origin}: ${withCommas(pairs)} units; ` +
      `left out ${withCommas(lacking)} with no text in ${languages.join(' or ')}`,
  );
  return { ...files, languages };
}
