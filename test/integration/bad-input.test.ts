import { execSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { readVocabulary } from '#dist/data/vocabulary-files.js';
import { attempt, expectRefusal, graphgroup } from '../support/cli.js';
import { scratch } from '../support/files.js';
import { smallRun } from '../support/small-run.js';

const FILES = {
  'short.de': 'der Hund\n',
  'few.yml': '</s>: 0\n<unk>: 1\nthe: 2\n',
  'typo.yml': 'lern-rate: 1\n',
  'broken.yml': 'a: [1\nb: 2\n',
  'latin.en': Buffer.from('caf\xe9\n', 'latin1'),
  'fake.npz': 'not a model',
};

const TRAIN = 'train -c small.yml';
const TRANSLATE = 'translate -m start.npz -v vocab.yml vocab.yml';

test.for([
  [`${TRAIN} --mini-bach 3`, /Unknown option "mini-bach". Did you mean "mini-batch"\?/],
  [`${TRAIN} typo.yml`, /typo.yml: Unknown option "lern-rate"/],
  [`${TRAIN} broken.yml`, /config file broken.yml: .* line 2/],
  [`${TRAIN} --seed 1 stray`, /Unexpected argument "stray"/],
  [`${TRAIN} --learn-rate fast`, /"learn-rate" must be a number \(at least 0\), not "fast"/],
  [`${TRAIN} --learn-rate`, /"learn-rate" needs a value/],
  [`${TRAIN} --optimizer-delay 0`, /"optimizer-delay" must be a whole number \(at least 1\)/],
  [`${TRAIN} --transformer-dropout 1`, /"transformer-dropout" must be .* less than 1/],
  [`${TRAIN} --after soon`, /"after" must be a whole number with a unit/],
  [`${TRAIN} --transformer-heads 3`, /"transformer-heads" \(3\) must divide "dim-emb" \(16\)/],
  [`${TRAIN} --optimizer-params 1 0.9`, /"optimizer-params" must be less than 1/],
  [`${TRAIN} -t train.en`, /"train-sets" needs 2 files/],
  ['train -c absent.yml', /config file absent.yml does not exist/],
  [`${TRAIN} -t train.en absent.de`, /train-sets file absent.de does not exist/],
  [`${TRAIN} --valid-sets absent.en test.de`, /valid-sets file absent.en does not exist/],
  [`${TRAIN} --pretrained-model absent.npz`, /absent.npz does not exist/],
  [`${TRAIN} -m model.bin`, /"model" must end in .npz, not "model.bin"/],
  [`${TRAIN} -m absent/model.npz`, /Cannot save the model as absent\/model.npz/],
  [`${TRAIN} -t train.en short.de`, /short.de ends after 1 and train.en has more/],
  [`${TRAIN} --valid-sets short.de test.de`, /short.de ends after 1 and test.de has more/],
  [`${TRAIN} -t latin.en short.de`, /latin.en.*utf-8/i],
  [`${TRAIN} --max-length 2`, /Nothing to train on .* 400 longer than max-length 2/],
  [`${TRAIN} -v few.yml vocab.yml --tied-embeddings-all`, /vocabularies of one size, not 3 and 65/],
  ['train -c config.yml -v few.yml few.yml', /few.yml has 3 entries, .* start.npz has 65/],
  [
    'train -c config.yml -m half.npz -v few.yml few.yml',
    /few.yml has 3 entries, .* half.npz has 65/,
  ],
  [
    `${TRAIN} --pretrained-model start.npz`,
    /Wemb in start.npz has shape \[65, 32\], .* \[65, 16\]/,
  ],
  [`${TRAIN} -m half.npz`, /"dim-emb" is 16, but the model half.npz has 32/],
  [`${TRAIN} -m fake.npz`, /Cannot read the model fake.npz/],
  [`${TRAIN} -o sgd -l 1e30 --clip-norm 0 --after 100u`, /Training diverged/],
  [`${TRANSLATE} -i absent.en`, /absent.en does not exist/],
  [`${TRANSLATE} -i test.en --max-length 5`, /test.en, line 1: 11 tokens/],
  [`${TRANSLATE} -i test.en -o absent/out`, /absent\/out/],
  ['translate -m start.npz -v vocab.yml few.yml', /few.yml has 3 entries, .* start.npz has 65/],
  [`${TRANSLATE} -i test.en -o ./test.en`, /also an input/],
  [`${TRANSLATE} --weights 1 2`, /one value for each of 1 models/],
  ['translate -v vocab.yml vocab.yml', /"models" is needed/],
  ['score -m start.npz -v vocab.yml vocab.yml -t test.en short.de', /short.de ends after 1/],
])('%s', async ([command, cause]) => {
  const folder = smallRun();
  for (const [name, contents] of Object.entries(FILES)) folder.write(name, contents);
  await expectRefusal(folder, command, cause);
  expect(existsSync(folder.at('model.npz'))).toBe(false);
  expect(folder.read('fake.npz')).toBe(FILES['fake.npz']);
});

test.for([
  ['--dim-emb 65536', /limit of 4,000,000,000 weights. Lower dim-emb/],
  ['--enc-depth 1000 --dec-depth 1000 --transformer-ffn-depth 16', /limit of 65,535 arrays/],
])('%s asks for too large a model', async ([flags, cause]) => {
  const folder = smallRun();
  await expectRefusal(folder, `train -c small.yml ${flags}`, cause);
  expect(existsSync(folder.at('model.npz'))).toBe(false);
});

test.for(['vocab', 'translate -m start.npz -v vocab.yml vocab.yml'])(
  '%s has the limit on a line',
  (command) =>
    expectRefusal(smallRun(), command, /stdin, line 1: longer than the limit of 1 MiB/, {
      input: 'x'.repeat(2 * 2 ** 20),
    }),
);

test('a report does not replace one of its logs', async () => {
  const log = 'Ep. 1 : Up. 1 : Sen. 9 : Cost 1 : Time 2.00s : 50.00 words/s\n';
  const folder = scratch({ log });
  await expectRefusal(folder, 'report log -o log', /is also an input/);
  expect([folder.read('log'), existsSync(folder.at('report.html'))]).toEqual([log, false]);
});

test.for([
  ['cut.gz train.de', /Cannot read cut.gz from line \d+ on: unexpected end of file/],
  ['latin train.de', /latin, line 2: the text is not UTF-8/],
])('train -t %s leaves nothing behind', async ([files, cause]) => {
  const folder = smallRun();
  folder.write('cut.gz', gzipSync(folder.read('train.en')).subarray(0, -20));
  folder.write('latin', Buffer.from('a\ncaf\xe9\n', 'latin1'));
  const before = readdirSync(folder.path);
  await expectRefusal(folder, `train -c small.yml -T . -t ${files}`, cause);
  expect(readdirSync(folder.path)).toEqual(before);
});

test.for([
  ['subword-nmt', 'the 90\n1999 7\n', 1, ['</s>', '<unk>', 'the', '1999']],
  ['fairseq', '<unk> 9 #fairseq:overwrite\nthe 8\n', 1, ['</s>', '<unk>', 'the']],
  ['spm_train', '<unk>\t0\n<s>\t0\n</s>\t0\n▁a\t-3.25\n', 1, ['<unk>', '<s>', '</s>', '▁a']],
  ['uniq -c', '</s>\n<unk>\n     90 the\n      7 dog\n', 3, ['</s>', '<unk>', 'the', 'dog']],
])(
  'a list with counts from %s is refused, with a command that mends it',
  async ([, text, line, words]) => {
    const path = scratch({ "Ann's list": text }).at("Ann's list");
    const { message } = await readVocabulary(path).catch((error) => error);
    expect(message).toMatch(new RegExp(`list: Line ${line}, .* has a count or score`));
    execSync(message.slice(message.indexOf('awk ')));
    const mended = (await readVocabulary(`${path}.words`)).cutTo(Infinity);
    expect(words.map((word) => mended.encode(word)[0])).toEqual([...words.keys()]);
  },
);

describe('usage', () => {
  test('an unknown command lists the known ones', async () => {
    const { log, status } = await attempt(scratch(), 'trian');
    expect(log).toMatch(/Unknown command "trian"[^]*train +Train/);
    expect(status).toBe(1);
  });

  test.for([
    ['train', '--async-lookahead'],
    ['translate', '-b, --beam-size'],
    ['score', '-t, --train-sets'],
    ['vocab', '--max-size'],
  ])('%s --help lists %s', async ([command, option]) => {
    expect(
      (await graphgroup(scratch(), `${command} --help`, { ownProcess: true })).stdout,
    ).toContain(option);
  });
});
