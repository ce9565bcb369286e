import { existsSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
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
    expect((await graphgroup(scratch(), `${command} --help`)).stdout).toContain(option);
  });
});
