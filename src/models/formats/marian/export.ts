// `export --to marian`: model.npz, its vocabularies, and the decoder.yml that marian-decoder takes.
import type { Logger } from 'pino';
import { PAD, type StoredVocabulary } from '../../../data/stored-vocabulary.js';
import { formatVocabulary } from '../../../data/vocabulary-formats.js';
import { formatNpz } from '../../../io/npz.js';
import { formatYaml } from '../../../io/yaml.js';
import { hasPrenormHistory } from '../../transformer/architecture.js';
import { OUTPUT_BIAS } from '../../transformer/names.js';
import type { Files, WholeModel } from '../format.js';
import { toMarianArrays } from '../marian-arrays.js';
import { inMariansArithmetic } from './arithmetic.js';
import { DECODER_CONFIG } from './open-file.js';
import { PREPROCESS, SEGMENTERS } from './opus-folder.js';
import { POSTPROCESS_SCRIPT, preprocessScript } from './opus-scripts.js';

const MODEL = 'model.npz';

/** No search chooses a token whose output bias is so low. */
const HOPELESS_BIAS = -50;

/** The file that Marian reads as the vocabulary. */
function vocabularyFile({ tokens, segmenter, convention }: StoredVocabulary): {
  extension: string;
  bytes: Buffer;
} {
  return segmenter && !convention
    ? { extension: 'spm', bytes: Buffer.from(segmenter) }
    : { extension: 'yml', bytes: Buffer.from(formatVocabulary(tokens)) };
}

function warnOfDifferences(model: WholeModel, logger: Logger): void {
  const { architecture, vocabularies, isFromMarian } = model;
  if (hasPrenormHistory(architecture) && !isFromMarian) {
    logger.warn(
      'Given "transformer-preprocess", marian-decoder searches a model otherwise than it was trained, ' +
        'whichever program trained it. To see its translations, translate with --prenorm-search marian',
    );
  }
  const { convention, tokens } = vocabularies[1];
  const pad = convention === 'huggingface' ? tokens.indexOf(PAD) : -1;
  if (pad >= 0 && (model.tensors.get(OUTPUT_BIAS)?.data[pad] ?? 0) > HOPELESS_BIAS)
    logger.warn(
      'The target vocabulary has <pad>, which marian-decoder, unlike transformers, may write',
    );
}

export function exportMarian(given: WholeModel, logger: Logger): Files {
  const model = inMariansArithmetic('marian', given);
  const { path, tensors, architecture, fingerprints, vocabularies, search } = model;
  const [{ convention }, target] = vocabularies;
  if (convention !== target.convention) {
    throw new Error(
      `The format marian cannot express ${path}: the two files of its option "vocabs" prepare text in different ways`,
    );
  }
  warnOfDifferences(model, logger);
  const arrays = toMarianArrays(tensors, architecture, fingerprints, {
    ...(model.isFromMarian && { 'is-from-marian': true }),
    ...(convention && { 'text-convention': convention }),
  });
  const files: Files = new Map([[MODEL, formatNpz(arrays)]]);

  const contents = vocabularies.map(vocabularyFile);
  const isShared = contents[0].bytes.equals(contents[1].bytes);
  const vocabs = contents.map(({ extension, bytes }, side) => {
    const name = `vocab.${isShared ? '' : ['src.', 'trg.'][side]}${extension}`;
    files.set(name, [bytes]);
    return name;
  });
  if (convention) {
    for (const [side, name] of SEGMENTERS.entries())
      files.set(name, [vocabularies[side].segmenter!]);
    files.set(PREPROCESS, preprocessScript(convention));
    files.set('postprocess.sh', POSTPROCESS_SCRIPT);
  }
  const config = { 'relative-paths': true, models: [MODEL], vocabs, ...search };
  return files.set(DECODER_CONFIG, formatYaml(config));
}
