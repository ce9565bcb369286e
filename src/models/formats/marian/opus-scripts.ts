// The scripts that go before and after marian-decoder, for a model in OPUS-MT's layout.
import { opusReplacements } from '../../../data/subwords/opus-preprocessing.js';
import type { StoredVocabulary } from '../../../data/stored-vocabulary.js';

function perlEscapes(text: string): string {
  return [...text].map((character) => `\\x{${character.codePointAt(0)!.toString(16)}}`).join('');
}

function perlPreprocessing(): string {
  const signs = [...opusReplacements()]
    .filter(([, replacement]) => replacement !== ' ')
    .map(([sign, replacement]) => `s/${perlEscapes(sign)}/${perlEscapes(replacement)}/g;`);
  const steps = [...signs, String.raw`s/[\p{C} ]+/ /g;`, 's/^ | $//g;'];
  return `perl -CS -lpe '\n${steps.map((step) => `  ${step}\n`).join('')}' |\n`;
}

export function preprocessScript(convention: StoredVocabulary['convention']): string {
  return (
    '#!/bin/sh\n' +
    '# Cuts raw text into pieces. A model with several target languages takes one, such as deu.\n' +
    '# sh preprocess.sh [LANGUAGE] < text | marian-decoder -c decoder.yml | sh postprocess.sh\n' +
    (convention === 'opus-mt' ? perlPreprocessing() : '') +
    'spm_encode --model "$(dirname "$0")/source.spm" |\n' +
    `awk -v tag="\${1:+>>$1<< }" '{ print tag $0 }'\n`
  );
}

export const POSTPROCESS_SCRIPT = String.raw`#!/bin/sh
# Joins pieces into raw text.
perl -lpe 's/ //g; s/<0x([0-9A-F]{2})>/chr hex $1/ge; s/\xe2\x96\x81/ /g; s/^ +| +$//g'
`;
