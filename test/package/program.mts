// A user's program, which package.test.ts compiles and runs against the installed package.
import { writeFile } from 'node:fs/promises';
import { scalar, variable, zeros } from '@tensorflow/tfjs-core';
import { callbacks, type History, sequential } from '@tensorflow/tfjs-layers';
import { fit, loadWeights, Trainer, Translator } from 'graphgroup';
import type {
  CustomModel,
  TrainerOptions,
  TrainingResult,
  TranslatedLine,
  ValidationHook,
} from 'graphgroup';

const options: TrainerOptions = {
  model: 'typed.npz',
  'train-sets': ['train.en', 'train.de'],
  'dim-emb': 16,
  'transformer-dim-ffn': 16,
  'cpu-threads': 1,
  after: '2u',
};
const lines: ValidationHook = async ({ translate }) => (await translate(['a', 'dog'])).length;
const [updates, scores]: [number[], Record<string, number>] = [[], {}];

await using trainer = new Trainer(options, { hooks: { lines } });
trainer.on('update', ({ update }) => updates.push(update));
trainer.on('validation', ({ metric, value }) => (scores[metric] = value));
const result: TrainingResult = await trainer.train({ signal: new AbortController().signal });

await using translator = await Translator.load({
  config: ['typed.npz.decoder.yml'],
  'cpu-threads': 1,
});
const translations: string[] = await translator.translate(['a dog runs']);
const [detailed]: TranslatedLine[] = await translator.translateDetailed(['a dog runs'], {
  'n-best': true,
  alignment: 0.2,
  signal: new AbortController().signal,
});
translations.push(detailed.translations[0].text);

// One step of SGD at rate 0.25, down the square of 1, ends at 0.5.
await writeFile(
  'square.mjs',
  `import { mul, scalar, variable } from '@tensorflow/tfjs-core';
  const x = variable(scalar(1));
  export default { variables: { x }, loss: () => mul(x, x) };`,
);
await using custom = new Trainer(
  'model-module: square.mjs\nmodel: square.npz\noptimizer: sgd\nlearn-rate: 0.25\nafter: 1u\ncpu-threads: 1',
  { data: [zeros([1])] },
);
await custom.train();
const x = variable(scalar(0));
const model: CustomModel = { variables: { x }, loss: () => x };
await loadWeights(model, 'square.npz');

console.log(JSON.stringify({ result, updates, scores, translations, x: x.arraySync() }));

/** Never called. If a type had become `any`, its line would have no error, which is an error. */
export function mistakes(): void {
  // @ts-expect-error There is no such option.
  void new Trainer({ 'learning-rate': 0.1 });
  // @ts-expect-error There is no such optimizer.
  void new Trainer({ optimizer: 'adamw' });
  // @ts-expect-error An epoch has no cost.
  trainer.on('epoch', ({ cost }) => cost);
  // @ts-expect-error A score is a number.
  void new Trainer({}, { hooks: { name: () => 'good' } });
  // @ts-expect-error A batch holds tensors.
  void new Trainer({}, { data: [1] });
  const [layered, xs] = [sequential(), zeros([1])];
  const args = { validationSplit: 0.1, callbacks: callbacks.earlyStopping() };
  void (fit(layered, xs, [xs], args, { seed: 1 }) satisfies Promise<History>);
  // @ts-expect-error graphgroup's options go in the next argument.
  void fit(layered, xs, xs, { seed: 1 });
  // @ts-expect-error It takes a list of lines.
  void translator.translate('a line');
  // @ts-expect-error There is no such alignment.
  void translator.translateDetailed([], { alignment: 'firm' });
  // @ts-expect-error A link is two numbers.
  void detailed.translations[0].alignment?.[0].source.length;
}
