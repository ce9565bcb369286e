// The options that make a model compute as another program does stay with it, and out of Marian's way.
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { readNpz } from '#dist/io/npz.js';
import { openModel } from '#dist/models/formats/open.js';
import { declaredArchitecture } from '#dist/models/model-file.js';
import { expectRefusal, graphgroup } from '../support/cli.js';
import { marianCase } from '../support/files.js';

const OWN = {
  'transformer-positions': 'huggingface',
  'transformer-norm-epsilon': 1e-5,
  'transformer-unscaled-embeddings': true,
  'transformer-start-token': 3,
};
const FLAGS = Object.entries(OWN)
  .map(([name, value]) => `--${name} ${value}`)
  .join(' ');
const TRAIN = 'train -t train.en train.de -v vocab.yml vocab.yml --cpu-threads 1 --mini-batch 4';
const SMALL = '--dim-emb 8 --transformer-heads 2 --transformer-dim-ffn 8';

async function storedText(path) {
  const { data } = (await readNpz(path, 'model')).get('special:model.yml');
  return Buffer.from(data.subarray(0, -1)).toString();
}

test('own options survive resuming, fine-tuning and averaging, as comments to Marian', async () => {
  const folder = marianCase('postnorm-adam');
  await graphgroup(folder, `${TRAIN} ${SMALL} ${FLAGS} -m a.npz --after 1u`);
  await graphgroup(folder, `${TRAIN} -m a.npz --after 2u`);
  await graphgroup(folder, `${TRAIN} -m b.npz --pretrained-model a.npz --after 1u`);
  await graphgroup(folder, 'average -m a.npz b.npz -o mean.npz');
  for (const model of ['a.npz', 'b.npz', 'mean.npz']) {
    expect(declaredArchitecture(await openModel(folder.at(model)))).toMatchObject(OWN);
    const seen = [await storedText(folder.at(model)), folder.read('b.npz.yml')].map((text) =>
      parse(text),
    );
    expect(seen.flatMap(Object.keys).filter((name) => name in OWN)).toEqual([]);
  }
});

test('a model that states none has the defaults, and no option changes that', async () => {
  const folder = marianCase('postnorm-adam');
  await graphgroup(folder, `${TRAIN} ${SMALL} -m plain.npz --after 1u`);
  const files = (await storedText(folder.at('plain.npz'))) + folder.read('plain.npz.yml');
  for (const name of Object.keys(OWN)) expect(files).not.toContain(name);

  const other = '--transformer-positions huggingface';
  const cause = /"transformer-positions" is "huggingface", but the model .*plain.npz has "marian"/;
  await expectRefusal(folder, `translate -c plain.npz.decoder.yml --cpu-threads 1 ${other}`, cause);
  await expectRefusal(folder, `${TRAIN} -m plain.npz --after 2u ${other}`, cause);
  await graphgroup(folder, `${TRAIN} ${SMALL} ${other} -m other.npz --after 1u`);
  await expectRefusal(folder, 'average -m plain.npz other.npz -o mean.npz', /one architecture/);
});

test('a start token outside the vocabulary is refused', async () => {
  const args = `${TRAIN} ${SMALL} --transformer-start-token 9999 --after 1u`;
  await expectRefusal(marianCase('postnorm-adam'), args, /"transformer-start-token" is 9999/);
});
