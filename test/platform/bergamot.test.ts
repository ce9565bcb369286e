// Exported models, judged by Bergamot's engine, by SentencePiece, and by opening them here again.
import { execFileSync } from 'node:child_process';
import { appendFileSync, cpSync, readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { readSpm } from '#dist/data/stored-vocabulary.js';
import { readVocabulary } from '#dist/data/vocabulary-files.js';
import { openModel } from '#dist/models/formats/open.js';
import { bergamot } from '../support/bergamot.js';
import { expectRefusal, graphgroup } from '../support/cli.js';
import { linesOf, marianCase, scratch } from '../support/files.js';
import {
  arraysOf,
  binOf,
  itemsOf,
  OPUS_VOCABULARY,
  writeFiles,
  writeOpusFolder,
} from '../support/marian-formats.js';
import { multi30kModel } from '../support/multi30k-models.js';
import { bleuAgainst, multi30k, referenceTools } from '../support/references.js';
import { shortlistWithout } from '../support/shortlists.js';

const SMALL = '--dim-emb 64 --transformer-dim-ffn 64 --transformer-heads 4';
const TRAIN = `train -t train.en train.de ${SMALL} --cpu-threads 1 --seed 1 --mini-batch 16 --learn-rate 0.003 --lr-warmup 20`;

async function greedy(folder, model, lines, ...flags) {
  const command = ['translate', '-m', model, '-b', '1', '--max-length-factor', '2', ...flags];
  const input = `${lines.join('\n')}\n`;
  return linesOf((await graphgroup(folder, [...command, '--cpu-threads', '1'], { input })).stdout);
}

/** Eight bits may tip a close choice between two words. */
function expectMostlySame(actual, expected) {
  expect(new Set(expected).size).toBeGreaterThan(expected.length / 6);
  const same = expected.filter((line, i) => line === actual[i]);
  expect(same.length / expected.length, actual.join('\n')).toBeGreaterThanOrEqual(0.85);
}

/** The engine ends a translation that runs on by the longest line of its batch. */
function expectSameBeginnings(actual, expected) {
  const beginnings = (lines) => lines.map((line) => line.slice(0, 40));
  expect(new Set(expected).size).toBeGreaterThan(expected.length / 6);
  expect(beginnings(actual)).toEqual(beginnings(expected));
}

/** A job with the rounded weights of an export as float32, so that the engine rounds nothing itself. */
async function widened(folder, name) {
  const { tensors, specials } = await openModel(folder.at(name));
  writeFiles(folder.at('float'), {
    'model.bin': binOf(itemsOf(new Map([...tensors, ...specials]), 0x404)),
  });
  for (const file of readdirSync(folder.at(name)).filter((each) => each.endsWith('.spm')))
    cpSync(folder.at(`${name}/${file}`), folder.at(`float/${file}`));
  return { folder: folder.at('float'), config: { 'gemm-precision': 'float32' } };
}

const someLines = (folder) => linesOf(folder.read('train.en')).slice(0, 60);

test("the engine reads the tests' own .bin, and gives Marian's lines", async (context) => {
  const engine = bergamot(context);
  const folder = marianCase('sentencepiece');
  writeFiles(folder.at('float'), {
    'model.bin': binOf(itemsOf(await arraysOf(folder.at('start.npz')), 0x404)),
    'vocab.spm': readFileSync(folder.at('vocab.spm')),
  });
  const lines = linesOf(folder.read('test.en'));
  const config = { 'gemm-precision': 'float32' };
  const expected = linesOf(folder.read('greedy.expected'));
  expect(engine({ folder: folder.at('float'), lines, config })).toEqual([expected]);
  expect(await greedy(folder, 'float', lines)).toEqual(expected);
});

/** Trains a small model with these options, and exports it to `out`. */
async function exported(options) {
  const folder = marianCase('sentencepiece');
  await graphgroup(folder, `${TRAIN} -v vocab.spm vocab.spm ${options}`);
  await graphgroup(folder, 'export -m model.npz --to bergamot -o out');
  return folder;
}

/** Exports a model with a whole shortlist, and with one that lacks the letter H, which is then never written. */
async function expectShortlistInEngine(engine, folder, model, tokens, unrestricted) {
  await graphgroup(folder, `shortlist -m ${model} -t train.en train.de -o whole.s2t`);
  folder.write('lacking.s2t', shortlistWithout('H', tokens));
  for (const name of ['whole', 'lacking'])
    await graphgroup(
      folder,
      `export -m ${model} --to bergamot --shortlist ${name}.s2t 0 -o ${name}`,
    );
  expect(folder.read('whole/config.yml')).toMatch(/shortlist:\s+- lex\.s2t\.bin/);

  const lines = someLines(folder);
  const [whole, lacking] = engine(
    { folder: folder.at('whole'), lines },
    { folder: folder.at('lacking'), lines },
  );
  expectMostlySame(whole, unrestricted);
  expect(whole.join('\n')).toContain('Hund');
  expect(lacking.join('\n')).not.toContain('H');
  expectMostlySame(await greedy(folder, 'whole', lines, '--shortlist', 'whole'), whole);
}

test('an SSRU model with its own output matrix translates in the engine as it does here', async (context) => {
  const engine = bergamot(context);
  const folder = await exported(
    '--transformer-decoder-autoreg rnn --dec-cell ssru --layer-normalization --output-omit-bias ' +
      '--transformer-ffn-activation relu --dec-depth 2 --transformer-tied-layers 1 1 --after 200u',
  );
  expect(readdirSync(folder.at('out'))).toEqual(['config.yml', 'model.intgemm8.bin', 'vocab.spm']);
  const lines = someLines(folder);
  const ours = await greedy(folder, 'model.npz', lines);
  expectMostlySame(engine({ folder: folder.at('out'), lines })[0], ours);
  expectMostlySame(await greedy(folder, 'out', lines), ours);
  await expectShortlistInEngine(
    engine,
    folder,
    'model.npz',
    readSpm(folder.at('vocab.spm')).tokens,
    ours,
  );
});

test(
  'the engine computes the rarer steps that are not refused',
  { tags: ['long'] },
  async (context) => {
    const engine = bergamot(context);
    const folder = await exported(
      '--tied-embeddings --transformer-postprocess dhn --transformer-postprocess-emb nd --after 80u ' +
        '--transformer-postprocess-top an --transformer-no-projection --transformer-ffn-depth 3',
    );
    const lines = someLines(folder);
    const [theirs] = engine({ ...(await widened(folder, 'out')), lines });
    expectSameBeginnings(theirs, await greedy(folder, 'out', lines));
  },
);

test('a model of whole words is refused, since the engine cuts text itself', async () => {
  const folder = marianCase('postnorm-adam');
  await graphgroup(folder, `${TRAIN} -v vocab.yml vocab.yml --after 1u`);
  const command = 'export -m model.npz --to bergamot -o out';
  await expectRefusal(
    folder,
    command,
    /"vocabs" has .*vocab\.yml, which is no SentencePiece model/,
  );
});

test('an OPUS-MT model takes its table, its tags and its preprocessing into the engine', async (context) => {
  const engine = bergamot(context);
  const folder = marianCase('sentencepiece');
  await graphgroup(folder, `${TRAIN} -v vocab.spm vocab.spm --tied-embeddings-all --after 200u`);
  // A tag or a sign that reads as a piece shows in the translation whether it was found.
  const added = { '>>de<<': '▁t', "'": 'he', '▁unreachable': '▁t' };
  const tokens = await writeOpusFolder(
    folder.at('opus'),
    folder.at('model.npz'),
    folder.at('vocab.spm'),
    {
      added,
      left: ['q'],
    },
  );
  // One more piece, "xyz", makes the target's SentencePiece model another.
  appendFileSync(folder.at('opus/target.spm'), '\n\x05\n\x03xyz');
  const { log } = await graphgroup(folder, 'export -m opus --to bergamot -o out');
  expect(log).toMatch(/srcvocab\.spm, trgvocab\.spm/);
  expect(log).toMatch(/each sentence must begin with .*>>de<</);

  const plain = someLines(folder);
  const lines = [
    ...plain,
    ...plain.map((line) => line.replace(/^the /, '>>de<< ’ ')),
    ...plain.map((line) => line.replaceAll(' the', '\u0007t’')),
  ];
  const ours = await greedy(folder, 'opus', lines);
  const reopened = await greedy(folder, 'out', lines);
  const [inEightBits, inFloats] = engine(
    { folder: folder.at('out'), lines: plain },
    { ...(await widened(folder, 'out')), lines },
  );
  expectMostlySame(inEightBits, ours.slice(0, plain.length));
  expectSameBeginnings(inFloats, reopened);
  expectMostlySame(reopened, ours);
  await expectShortlistInEngine(engine, folder, 'opus', tokens, ours.slice(0, plain.length));
});

const AWKWARD_LINES = [
  '>>de<< the “old” dog’s bird… sees、the「king」。the　man',
  'the\u200Bdog\u00ADsees\tthe \uE000 ｄｏｇ １２ ﬁnds e\u0301 ß 😀 .',
  '【the】 ━ 《tired》 baker ～ ！',
];

/** Exports a model in OPUS-MT's layout whose SentencePiece model was trained with these flags. */
async function expectSameIds(flags, context) {
  const { spm, env } = referenceTools(context);
  const folder = marianCase('sentencepiece');
  const text = `--input=${folder.at('train.en')},${folder.at('train.de')}`;
  const prefix = `--model_prefix=${folder.at('own')}`;
  execFileSync('spm_train', [text, prefix, '--vocab_size=75', ...flags], { env, stdio: 'pipe' });
  folder.write('own.spm', readFileSync(folder.at('own.model')));
  await graphgroup(folder, `${TRAIN} -v own.spm own.spm --tied-embeddings-all --after 1u`);
  const added = Object.fromEntries(['>>de<<', '"', 'é', '▁thedog'].map((token) => [token, '</s>']));
  const tokens = await writeOpusFolder(
    folder.at('opus'),
    folder.at('model.npz'),
    folder.at('own.spm'),
    {
      added,
      left: ['▁the', 'e', '<0xF0>'],
    },
  );
  const lines = [...AWKWARD_LINES, ...someLines(folder)];
  const input = `${lines.join('\n')}\n`;
  const ours = (await readVocabulary((await openModel(folder.at('opus'))).vocabularies[0])).cutTo();
  const expected = lines.map((line) => ours.encode(line).slice(0, -1));

  await graphgroup(folder, 'export -m opus --to bergamot -o out');
  const printed = spm(
    'spm_encode',
    [`--model=${folder.at('out/vocab.spm')}`, '--output_format=id'],
    input,
  );
  // The ids past the table's have the embedding of <unk>.
  const idOf = (word) => (Number(word) < tokens.length ? Number(word) : tokens.indexOf('<unk>'));
  expect(linesOf(printed).map((line) => line.split(' ').map(idOf))).toEqual(expected);

  await graphgroup(folder, 'export -m opus --to marian -o marian');
  const run = (script, args, given) =>
    execFileSync('sh', [folder.at(`marian/${script}`), ...args], {
      input: given,
      env,
      encoding: 'utf8',
    });
  const pieces = run('preprocess.sh', ['de'], input.replace('>>de<< ', ''));
  const table = (await readVocabulary(folder.at(`opus/${OPUS_VOCABULARY}`))).cutTo(Infinity);
  const tagged = lines.map((line) => ours.encode(`>>de<< ${line.replace('>>de<< ', '')}`));
  expect(linesOf(pieces).map(table.encode)).toEqual(tagged);
  expect(run('postprocess.sh', [], '▁gr <0xC3> <0xBC> ß t ▁ !\n')).toBe('grüßt !\n');
}

test('SentencePiece gives the ids of a table with the exported files', (context) =>
  expectSameIds([], context));

test.for([
  '--model_type=bpe',
  '--byte_fallback --vocab_size=330',
  '--normalization_rule_name=identity',
])(
  'SentencePiece gives those ids too for a model trained with %s',
  { tags: ['long'] },
  (flags, context) => expectSameIds(flags.split(' '), context),
);

test.for(['tiny', 'ssru'])(
  'the Multi30k model %s keeps its BLEU on test2016',
  { tags: ['long'] },
  async (kind, context) => {
    const engine = bergamot(context);
    const corpus = multi30k(context);
    const bleu = bleuAgainst(context, corpus('test2016.de'));
    const folder = scratch();
    const model = await multi30kModel(kind);
    for (const format of ['marian', 'bergamot'])
      await graphgroup(folder, ['export', '-m', model, '--to', format, '-o', format]);

    const lines = linesOf(readFileSync(corpus('test2016.en'), 'utf8'));
    const ours = await greedy(folder, model, lines);
    expect(await greedy(folder, 'marian', lines)).toEqual(ours);
    const scores = {
      ours: bleu(ours),
      engine: bleu(engine({ folder: folder.at('bergamot'), lines })[0]),
      reopened: bleu(await greedy(folder, 'bergamot', lines)),
    };
    console.log(`BLEU of ${kind}: ${JSON.stringify(scores)}`);
    expect(scores.ours).toBeGreaterThan(25);
    expect(Math.abs(scores.engine - scores.ours)).toBeLessThan(0.5);
    expect(Math.abs(scores.reopened - scores.ours)).toBeLessThan(0.5);
  },
);
