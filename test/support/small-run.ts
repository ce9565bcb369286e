import { marianCase } from './files.js';

/** A folder with a corpus, and in small.yml a model that trains on it in a second. */
export function smallRun() {
  const folder = marianCase('postnorm-adam');
  folder.write(
    'small.yml',
    `train-sets: [train.en, train.de]
vocabs: [vocab.yml, vocab.yml]
dim-emb: 16
enc-depth: 1
dec-depth: 1
transformer-dim-ffn: 16
transformer-heads: 2
transformer-dropout: 0.1
exponential-smoothing: 0.01
learn-rate: 0.01
mini-batch: 32
maxi-batch: 3
cpu-threads: 1
seed: 3
after: 6u
disp-freq: 1u
beam-size: 2
`,
  );
  return folder;
}
