// Shuffles `source` and `target` through the folder `temp`, says so, and stays until its input ends.
import { silentLogger } from '#dist/common/logger.js';
import { defaultsOf } from '#dist/config/resolve.js';
import { Corpus } from '#dist/data/corpus.js';
import { corpusOptions } from '#dist/data/options.js';
import { trainingFiles } from '#dist/data/rows.js';
import { WordVocabulary } from '#dist/data/vocabulary.js';

const words = new WordVocabulary(new Map(Object.entries({ '</s>': 0, '<unk>': 1 })));
const options = {
  ...defaultsOf(corpusOptions),
  'train-sets': ['source', 'target'],
  tempdir: 'temp',
  'maxi-batch': 1,
};
const files = trainingFiles(options, 2);
const corpus = await Corpus.open(files, [words, words], options, silentLogger(), { heldBytes: 0 });
await corpus.batches({ seed: 1, epoch: 1, skip: 0 }).next();
console.log('shuffled');
process.stdin.resume();
