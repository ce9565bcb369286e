import { readFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { isDeepStrictEqual } from 'node:util';
import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { Random } from '#dist/common/random.js';
import { readVocabulary } from '#dist/data/vocabulary-files.js';
import { formatVocabulary } from '#dist/data/vocabulary-formats.js';
import { readNpz, writeNpz } from '#dist/io/npz.js';
import { formatZip } from '#dist/io/zip.js';
import { bleu } from '#dist/validation/bleu.js';
import { chrfMetric, corpusScore } from '#dist/validation/text-metrics.js';
import { tokenizeForBleu } from '#dist/validation/tokenize.js';
import { graphgroup } from '../support/cli.js';
import { linesOf, marianCase, scratch } from '../support/files.js';
import { multi30k, referenceTools } from '../support/references.js';

const SACREBLEU = `
import sys, sacrebleu
ours, theirs = (open(name, encoding="utf-8").read().split("\\n") for name in sys.argv[1:])
print(sacrebleu.corpus_bleu(ours, [theirs]).score, sacrebleu.corpus_chrf(ours, [theirs]).score)`;

function expectSacrebleu({ python }, hypotheses, references) {
  const { at } = scratch({ ours: hypotheses.join('\n'), theirs: references.join('\n') });
  const [expectedBleu, expectedChrf] = python(SACREBLEU, at('ours'), at('theirs'))
    .split(' ')
    .map(Number);
  expect(bleu(hypotheses.map(tokenizeForBleu), references.map(tokenizeForBleu))).toBeCloseTo(
    expectedBleu,
    6,
  );
  expect(
    corpusScore(
      chrfMetric,
      hypotheses,
      references.map((line) => [line]),
    ),
  ).toBeCloseTo(expectedChrf, 6);
}

test("BLEU and chrF equal sacrebleu's on Multi30k", (context) => {
  const [tools, raw] = [referenceTools(context), multi30k(context)];
  const read = (name) => linesOf(readFileSync(raw(name), 'utf8'));
  const random = new Random(1);
  const damage = (line) =>
    line
      .split(' ')
      .filter(() => random.uniform() > 0.2)
      .join(' ');
  expectSacrebleu(tools, read('test2016.de').map(damage), read('test2016.de'));
  expectSacrebleu(tools, read('valid.de').slice(0, 1000), read('test2016.de'));
  expectSacrebleu(tools, read('valid.en'), read('valid.de'));
});

test("BLEU and chrF equal sacrebleu's on awkward text", (context) => {
  const parts = [
    'a',
    'b c',
    '1',
    '2.5',
    ',',
    '.',
    '-',
    "'",
    '"',
    '&amp;',
    '&quot;',
    ' ',
    '\t',
    '\u00a0',
    '😀',
    '(x)',
    '<skipped>',
  ];
  const random = new Random(2);
  const line = () =>
    Array.from({ length: random.below(14) }, () => parts[random.below(parts.length)]).join('');
  const references = Array.from({ length: 500 }, line);
  expectSacrebleu(
    referenceTools(context),
    references.map((text) => line() + text.slice(0, 2 * random.below(9)).toWellFormed()),
    references,
  );
});

test("a missing .spm is trained, and its ids equal spm_encode's", async (context) => {
  const [{ spm, env }, raw] = [referenceTools(context), multi30k(context)];
  const folder = scratch();
  const flags =
    '-v v.spm v.spm --dim-vocabs 3000 3000 --dim-emb 8 --transformer-dim-ffn 8 --after 2u --cpu-threads 1';
  const more = [
    '--sentencepiece-options',
    '--character_coverage=0.999 --byte_fallback',
    '--sentencepiece-max-lines',
    '20000',
  ];
  await graphgroup(
    folder,
    ['train', '-t', raw('train.en.gz'), raw('train.de.gz'), ...flags.split(' '), ...more],
    { env },
  );

  const vocabulary = (await readVocabulary(folder.at('v.spm'))).cutTo(3000);
  expect(vocabulary).toMatchObject({ size: 3000, end: 0, unknown: 1 });
  expect(vocabulary.special).toHaveLength(32);
  const lines = [
    ...linesOf(String(gunzipSync(readFileSync(raw('train.de.gz'))))),
    ' ﬁ  日本語\t😀 ',
  ];
  const expected = linesOf(
    spm('spm_encode', [`--model=${folder.at('v.spm')}`, '--output_format=id'], lines.join('\n')),
  );
  expect(lines.map((line) => vocabulary.encode(line).slice(0, -1).join(' '))).toEqual(expected);
});

test('segmentations are sampled as often as by spm_encode', async (context) => {
  const { spm } = referenceTools(context);
  const model = marianCase('sentencepiece').at('vocab.spm');
  const [text, draws] = ['der große Ω the', 20_000];
  const flags = [
    `--model=${model}`,
    '--output_format=sample_id',
    '--nbest_size=-1',
    '--alpha=0.2',
    '--random_seed=1',
  ];
  const theirs = linesOf(spm('spm_encode', flags, `${text}\n`.repeat(draws)));
  const vocabulary = (await readVocabulary(model)).cutTo(80);
  const [sample, random] = [vocabulary.sampler(0.2), new Random(1)];
  const ours = theirs.map(() =>
    sample(vocabulary.encode(text), random)
      .slice(0, -1)
      .map(({ id }) => id)
      .join(' '),
  );
  expect(new Set(theirs).size).toBeGreaterThan(3);
  for (const ids of new Set([...theirs, ...ours])) {
    const [a, b] = [ours, theirs].map((all) => all.filter((each) => each === ids).length / draws);
    // Four standard deviations of the difference between two such shares.
    expect(Math.abs(a - b), ids).toBeLessThan(4 * Math.sqrt(0.5 / draws));
  }
});

test('NumPy reads our archives, and we read its', async (context) => {
  const { python } = referenceTools(context);
  const { at } = scratch();
  await writeNpz(
    at('ours.npz'),
    new Map([['w', { shape: [2, 3], data: Float32Array.of(1, 2, 3, 4, 5, 6) }]]),
  );
  python(
    'import sys, numpy; numpy.savez(sys.argv[2], twice=2 * numpy.load(sys.argv[1])["w"][1])',
    at('ours.npz'),
    at('theirs.npz'),
  );
  expect(await readNpz(at('theirs.npz'), 'model')).toEqual(
    new Map([['twice', { shape: [3], data: Float32Array.of(8, 10, 12) }]]),
  );
});

test('what numpy.savez_compressed writes is read as what numpy.savez writes', async (context) => {
  const { python } = referenceTools(context);
  const { at } = scratch();
  const code = `
import sys, numpy
noise = numpy.random.default_rng(1).random((700, 500), "f4")
arrays = dict(noise=noise, zeros=numpy.zeros(10**6, "f4"), none=numpy.zeros(0, "i1"))
numpy.savez(sys.argv[1], **arrays)
numpy.savez_compressed(sys.argv[2], **arrays)`;
  python(code, at('plain.npz'), at('small.npz'));
  const [plain, small] = [await readNpz(at('plain.npz'), ''), await readNpz(at('small.npz'), '')];
  expect(isDeepStrictEqual(small, plain)).toBe(true);
});

test('PyYAML reads every word of a vocabulary as that word', (context) => {
  const { python } = referenceTools(context);
  const longer = (words) => words.flatMap((word) => [...'018_.:-+exbo'].map((end) => word + end));
  const short = [[''], longer([''])].flatMap((words) => [
    longer(words),
    longer(longer(longer(words))),
  ]);
  const others =
    '= << ~ null NO Off y .inf -.INF .NaN 1_0:30.5 1_0.0e+1 2020-13-45 2020-1-2T3:04:05Z ! & * ? -';
  const words = [...new Set([...short.flat(), ...others.split(' ')])];
  const path = scratch({ 'v.yml': formatVocabulary(words) }).at('v.yml');
  const code = 'import sys, json, yaml; print(json.dumps(list(yaml.safe_load(open(sys.argv[1])))))';
  expect(JSON.parse(python(code, path))).toEqual(words);
});

test('Python reads sizes and offsets that are in ZIP64 fields', async (context) => {
  const { python } = referenceTools(context);
  const path = scratch().at('large.zip');
  const entries = [3, 200, 5].map((size, i) => ({ name: `${i}`, chunks: [Buffer.alloc(size, i)] }));
  await writeFile(path, formatZip(entries, 100));
  const code =
    'import sys, zipfile; z = zipfile.ZipFile(sys.argv[1]); print([(len(i.extra), sum(z.read(i))) for i in z.infolist()])';
  expect(python(code, path).trim()).toBe('[(0, 0), (28, 200), (28, 10)]');
});
