import type { Logger } from 'pino';
import { pickOptions, type Resolved } from '../config/resolve.js';
import type { StoredVocabulary } from '../data/stored-vocabulary.js';
import { requireNewFolder, writeFolder } from '../io/folders.js';
import { exporters } from '../models/formats/exporters.js';
import type { WholeModel } from '../models/formats/format.js';
import { architectureOptions } from '../models/transformer/options.js';
import { searchOptions } from '../translation/options.js';
import { loadShortlist } from '../translation/shortlisting.js';
import { readTrainedModel } from '../translation/trained-model.js';
import type { exportOptions } from './options.js';

function fitted(stored: StoredVocabulary, rows: number): StoredVocabulary {
  const tokens = stored.tokens.slice();
  tokens.length = rows;
  return { ...stored, tokens };
}

async function readWholeModel(
  { values, given }: Resolved<typeof exportOptions>,
  logger: Logger,
): Promise<WholeModel> {
  const [path] = values.models;
  const { options, weights, vocabularies, stored, search, isFromMarian } = await readTrainedModel(
    path,
    values,
    given,
    logger,
  );
  if (options.type !== 'transformer')
    throw new Error(
      `Only a translation model can be exported, but the option "type" of ${path} is ${options.type}`,
    );
  const tensors = new Map(Object.entries(weights));
  for (const [name, { data }] of tensors) {
    for (let i = 0; i < data.length; i++) {
      if (!Number.isFinite(data[i]))
        throw new Error(
          `${name} in ${path} holds ${data[i]}. If the model has diverged, use an earlier checkpoint`,
        );
    }
  }
  const tag =
    (values['language-tag'] || search['language-tag']) && vocabularies[0].languageTags![0];
  if (tag)
    logger.warn(
      `No format stores "language-tag": begin each line for the exported model with ${tag}`,
    );
  const rows = options['dim-vocabs'];
  const source = fitted(stored[0], rows[0]);
  const isShared = stored[0] === stored[1] && rows[0] === rows[1];
  return {
    path,
    architecture: pickOptions(architectureOptions, options),
    tensors,
    vocabularies: [source, isShared ? source : fitted(stored[1], rows[1])],
    fingerprints: vocabularies.map((vocabulary) => vocabulary.fingerprint()),
    isFromMarian,
    search: pickOptions(searchOptions, { ...values, ...search, ...given }),
    shortlist:
      values.to === 'bergamot'
        ? (await loadShortlist(values.shortlist, { path, vocabularies }, logger))?.shortlist
        : undefined,
  };
}

/** Writes a model as a folder that another program runs. */
export async function exportModel(
  options: Resolved<typeof exportOptions>,
  logger: Logger,
): Promise<void> {
  const { models, to, output } = options.values;
  if (models.length !== 1)
    throw new Error(`Option "models" needs one model, not ${models.length}: give it with -m`);
  if (!to) throw new Error(`Option "to" is needed: one of ${Object.keys(exporters).join(', ')}`);
  if (!output) throw new Error('Option "output" is needed: give the folder to write with -o');
  requireNewFolder(output);
  const exporter = await exporters[to]();
  const model = await readWholeModel(options, logger);
  const files = await exporter(model, logger);
  const lost = (['word-penalty', 'allow-unk'] as const).filter((name) => model.search[name]);
  if (to !== 'marian' && lost.length > 0)
    logger.warn(`The format ${to} has no ${lost.join(' or ')}, so some translations will differ`);
  if (to !== 'bergamot' && options.values.shortlist.length > 0)
    logger.warn(`Only the format bergamot includes a shortlist, so ${output} has none`);
  await writeFolder(output, files);
  logger.info(`Wrote ${output}: ${[...files.keys()].join(', ')}`);
}
