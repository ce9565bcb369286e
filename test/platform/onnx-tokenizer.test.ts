// transformers.js must cut and join text as graphgroup does, given the exported tokenizer.
import { execFileSync } from 'node:child_process';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { readSpm } from '#dist/data/stored-vocabulary.js';
import { readVocabulary } from '#dist/data/vocabulary-files.js';
import { makeTokenizer } from '#dist/models/formats/onnx/tokenizer.js';
import { linesOf, marianCase } from '../support/files.js';
import { referenceTools } from '../support/references.js';
import { transformersJs } from '../support/transformers-js.js';

const TAGS = ['>>deu<<', '>>cmn_Hans<<'];
// prettier-ignore
const ODD_TEXT = [
  ' ', '  ', '\t', '\r', '\u00a0', '\u3000', '\u200b', '\u200d', '\ufeff', '\u0001', '\u0085',
  '\u00ad', '▁', 'the', 'The', 'king', 'grüßt', 'Vogel', 'ß', 'ü', 'u\u0308', 'ﬁ', '²', '½',
  '™', '～', '~', 'ｄｏｇ', '１', '…', '“', '’', '。', '，', '.', ',', '$&', '\\', '😀', '中', '文', '中文',
  '한', '\u1112\u1161\u11ab', '\u{1fbf0}', '</s>', '<unk>', '<s>', '<pad>', '<0x41>', '>>fra<<',
  ...TAGS,
];
const oddLines = fc.sample(
  fc.array(fc.constantFrom(...ODD_TEXT), { maxLength: 8 }).map((parts) => parts.join('')),
  { seed: 1, numRuns: 1000 },
);

/** A SentencePiece model of one language's text, with some of the odd characters. */
function trainPieces(context, language, flags = '', extra = '') {
  const folder = marianCase('sentencepiece');
  folder.write('text', `${folder.read(`train.${language}`)}${extra}\n`);
  const usual = '--vocab_size=400 --hard_vocab_limit=false --character_coverage=1 --num_threads=1';
  const files = [`--input=${folder.at('text')}`, `--model_prefix=${folder.at('pieces')}`];
  const args = [...files, ...`${usual} ${flags}`.trim().split(' ')];
  execFileSync('spm_train', args, { env: referenceTools(context).env, stdio: 'pipe' });
  return readSpm(folder.at('pieces.model'));
}

async function expectSameText(context, source, target = source) {
  const { description, config, sourceIds } = makeTokenizer([source, target]);
  const { PreTrainedTokenizer } = transformersJs(context);
  const theirs = new PreTrainedTokenizer(JSON.parse(JSON.stringify(description)), config);
  const reader = (await readVocabulary(source)).cutTo(Infinity);
  const writer = (await readVocabulary(target)).cutTo(Infinity);

  const named = (ids) => ids.map((id) => source.tokens[id]);
  for (const line of [...linesOf(marianCase('sentencepiece').read('test.en')), ...oddLines]) {
    if (reader.objectionTo?.(line)) continue;
    const ids = theirs.encode(line).map((id) => sourceIds?.[id] ?? id);
    expect(named(ids), JSON.stringify(line)).toEqual(named(reader.encode(line)));
  }

  const banned = [writer.unknown, ...writer.special];
  const anyIds = fc.array(fc.nat(writer.size - 1), { maxLength: 6 });
  const written = [
    ...[...oddLines, "a , b . c ? it 's"].map((line) => writer.encode(line)),
    // Random bytes are no text.
    ...(target.tokens.includes('<0x41>') ? [] : fc.sample(anyIds, { seed: 1, numRuns: 300 })),
  ];
  for (const all of written) {
    const ids = [writer.end, ...all.filter((id) => !banned.includes(id))];
    expect(theirs.decode(ids, { skip_special_tokens: true })).toBe(writer.decode(ids));
  }
  return sourceIds;
}

const SOME_SIGNS = '< / > s unk ~ ～ ü " \' 1 2 $ 한';

async function expectSameWithFlags(flags, context) {
  const pieces = trainPieces(context, 'en', flags, SOME_SIGNS);
  expect(await expectSameText(context, pieces)).toBeUndefined();
}

test.for(['', '--byte_fallback', '--normalization_rule_name=identity'])(
  'one SentencePiece model, made with [%s], gives the same ids and text',
  expectSameWithFlags,
);

test.for([
  '--normalization_rule_name=nmt_nfkc_cf',
  '--remove_extra_whitespaces=false',
  '--add_dummy_prefix=false',
  '--split_by_whitespace=false --user_defined_symbols=<pad>,ki',
])('so does one made with the rarer [%s]', { tags: ['long'] }, expectSameWithFlags);

test('a SentencePiece model for each side gives the same ids and text', async (context) => {
  await expectSameText(context, trainPieces(context, 'en'), trainPieces(context, 'de'));
});

test.for(['huggingface', 'opus-mt'])(
  'two segmenters with one table and language tags, as in %s, give the same ids and text',
  async (convention, context) => {
    const sides = [
      trainPieces(context, 'en', '', '~ 1'),
      trainPieces(context, 'de', '', SOME_SIGNS),
    ];
    const all = new Set([...sides.flatMap(({ tokens }) => tokens), ...TAGS, '中', '中文', '<pad>']);
    // A table may lack a piece of its segmenter.
    expect(all.delete('k')).toBe(true);
    const tokens = [...all].toSorted();
    const [source, target] = sides.map((side) => ({ ...side, tokens, convention }));
    const sourceIds = await expectSameText(context, source, target);
    expect(sourceIds).toEqual([...tokens.keys(), tokens.indexOf('<unk>')]);
  },
);

test.for([
  ['--model_type=bpe', /pieces.model: .* model_type/],
  ['--treat_whitespace_as_suffix', /pieces.model: .* treat_whitespace_as_suffix/],
])('a SentencePiece model made with %s is refused', ([flags, message], context) => {
  const vocabulary = trainPieces(context, 'en', flags);
  expect(() => makeTokenizer([vocabulary, vocabulary])).toThrow(message);
});
