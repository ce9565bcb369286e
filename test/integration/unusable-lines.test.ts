// translate and score answer every line, and say what they could not use or did not act on.
import { describe, expect, test } from 'vitest';
import { pino } from 'pino';
import { Translator } from '#dist/api/translator.js';
import { resolveOptions } from '#dist/config/resolve.js';
import { readNpz, writeNpz } from '#dist/io/npz.js';
import { scoringOptions, translationOptions } from '#dist/translation/options.js';
import { score } from '#dist/translation/score.js';
import { translate } from '#dist/translation/translate.js';
import { expectSameLines } from '../support/compare.js';
import { linesOf, marianCase } from '../support/files.js';

const LONG = 'dog '.repeat(60);
const LATIN = Buffer.from('caf\xe9', 'latin1');
const textOf = (lines) =>
  Buffer.concat(lines.flatMap((line) => [line, '\n']).map((part) => Buffer.from(part)));

function recorder() {
  const log = [];
  return { log, logger: pino({}, { write: (line) => log.push(JSON.parse(line).msg) }) };
}

/** A recorded Marian run, and its commands as functions that give their output, log and error. */
function setUp(name = 'postnorm-adam', vocabulary = 'vocab.yml') {
  const folder = marianCase(name);
  const { at } = folder;
  const common = { vocabs: [at(vocabulary), at(vocabulary)], 'cpu-threads': 1, 'max-length': 50 };
  async function run(command, declarations, raw) {
    const { log, logger } = recorder();
    const options = resolveOptions(declarations, { ...common, ...raw });
    const lines = [];
    let error;
    try {
      for await (const group of command(options, logger)) lines.push(...group);
    } catch (thrown) {
      error = thrown.message;
    }
    const plain = (text) => text?.replaceAll(`${folder.path}/`, '');
    return { lines, log: plain([...options.notes, ...log].join('\n')), error: plain(error) };
  }
  return {
    ...folder,
    common,
    lines: (file) => linesOf(folder.read(file)),
    translate(lines, raw) {
      folder.write('in', textOf(lines));
      const given = { models: at('start.npz'), input: at('in'), 'beam-size': 1, ...raw };
      return run(translate, translationOptions, given);
    },
    score(files, raw) {
      for (const [file, lines] of Object.entries(files)) folder.write(file, textOf(lines));
      const given = { model: at('start.npz'), 'train-sets': Object.keys(files).map(at), ...raw };
      return run(score, scoringOptions, given);
    },
  };
}

describe('translate', () => {
  test('gives an empty line for each that it cannot use, and the usual for the others', async () => {
    const run = setUp();
    const [a, b, c] = run.lines('test.en');
    const expected = run.lines('greedy.expected');
    const input = [a, LONG, LATIN, b, 'x'.repeat(3e6), `${a}\t${b}`, c];
    const { lines, log, error } = await run.translate(input, { tsv: true });
    expect(lines).toEqual([expected[0], '', '', expected[1], '', '', expected[2]]);
    expect(log).toContain('in, line 2: 61 tokens are more than max-length 50');
    expect(log).toContain('in, line 3: the text is not UTF-8');
    expect(log).toContain('in, line 5: longer than the limit of 1 MiB');
    expect(log).toContain('in, line 6: expected 1 field, not 2');
    expect(error).toMatch(/^4 of 7 lines could not be used.* in, line 2: /);
  });

  test('keeps the fields of an n-best entry for such a line', async () => {
    const run = setUp();
    const options = { 'n-best': true, alignment: 'hard', 'word-scores': true };
    const { lines } = await run.translate([LONG, 'the dog', LONG], options);
    expect(lines[0]).toBe('0 |||  |||  ||| WordScores= nan ||| F0= nan ||| nan');
    expect(lines[1]).toMatch(/^1 \|\|\| \w.* \|\|\| \d+-\d+.* F0= -\d/);
    expect(lines[2]).toBe('2 |||  |||  ||| WordScores= nan ||| F0= nan ||| nan');
  });

  test('passes over the fields that input-types calls annotations, and refuses a second source', async () => {
    const run = setUp();
    const input = [`0.5\t${run.lines('test.en')[0]}`];
    const { lines } = await run.translate(input, {
      tsv: true,
      'input-types': ['weight', 'sequence'],
    });
    expect(lines).toEqual(run.lines('greedy.expected').slice(0, 1));
    const { error } = await run.translate(input, {
      tsv: true,
      'input-types': ['sequence', 'sequence'],
    });
    expect(error).toMatch(/"input-types" must have 1 of type sequence here, not 2/);
  });

  test('names each cut, each idle option, and carriage returns that end no line', async () => {
    const options = { 'max-length-crop': true, 'no-spm-decode': true, normalize: 1 };
    const { log, error } = await setUp().translate(['a\rb', LONG, LONG], options);
    expect(log.match(/line \d(?=: 61 tokens .* is cut)/g)).toEqual(['line 2', 'line 3']);
    expect(log).toContain('No effect from no-spm-decode: ');
    expect(log).toContain('No effect from normalize: ');
    expect(log).toContain('in, line 1: carriage returns end no line');
    expect(error).toBeUndefined();
  });
});

describe('score', () => {
  test('gives nan for each line that it cannot use, and for a summary that would lack one', async () => {
    const run = setUp();
    const targets = run.lines('test.de');
    const [a, b] = run.lines('test.en').map((source, i) => `${source}\t${targets[i]}`);
    const all = [a, 'one field', `dog\t${LONG}`, LATIN, b];
    const { lines, log, error } = await run.score({ all }, { tsv: true });
    expect(lines.slice(1, 4)).toEqual(['nan', 'nan', 'nan']);
    expectSameLines([lines[0], lines[4]], run.lines('score.expected').slice(0, 2));
    expect(log.match(/^all, line \d/gm)).toEqual(['all, line 2', 'all, line 3', 'all, line 4']);
    expect(error).toMatch(/^3 of 5 lines could not be used/);

    const summary = await run.score({ all }, { tsv: true, summary: 'perplexity' });
    expect(summary.lines).toEqual(['nan']);
    expect(summary.log).not.toContain('Total log probs');
    expect(summary.error).toMatch(/so the summary is nan/);
  });

  test('answers every entry of an n-best list, and names the source that is at fault', async () => {
    const run = setUp();
    const entry = (number) => `${number} ||| ${run.lines('test.de')[0]} ||| F0= -1 ||| -1`;
    const files = {
      source: [run.lines('test.en')[0], LONG, LATIN],
      list: ['no entry', entry(1), entry(2), entry(3), entry(0)],
    };
    const { lines, log } = await run.score(files, { 'n-best': true });
    const unscored = [1, 2, 3].map((i) => entry(i).replace('F0= -1', 'F0= -1 Score= nan'));
    expect(lines.slice(0, 4)).toEqual(['nan', ...unscored]);
    expect(Number(/Score= (\S+)/.exec(lines[4])[1])).toBeCloseTo(run.lines('score.expected')[0], 3);
    expect(log).toContain('list, line 1: expected "number |||');
    expect(log).toContain('list, line 2: source, line 2: 61 tokens');
    expect(log).toContain('list, line 3: source, line 3: the text is not UTF-8');
    expect(log).toContain('list, line 4: source has no sentence 3');
  });

  test("takes a decoder config's model, and none of its search options", async () => {
    const run = setUp();
    run.write(
      'decoder.yml',
      'relative-paths: true\nmodels: [start.npz]\nbeam-size: 6\nnormalize: 1\nn-best: true',
    );
    const files = { source: run.lines('test.en'), target: run.lines('test.de') };
    const { lines, log } = await run.score(files, {
      config: run.at('decoder.yml'),
      model: undefined,
    });
    expectSameLines(lines, run.lines('score.expected'));
    expect(log).toContain('No effect from beam-size, normalize, n-best: ');

    run.write('two.yml', 'models: [a.npz, b.npz]');
    const config = run.at('two.yml');
    expect(() => resolveOptions(scoringOptions, { config })).toThrow(/2 models.*Choose it with -m/);
    expect(resolveOptions(scoringOptions, { config, model: 'b.npz' }).values.model).toBe('b.npz');
  });

  test('takes pieces as they are with no-spm-encode', async () => {
    const run = setUp('sentencepiece', 'vocab.spm');
    const pieces = await run.score(
      { source: ['▁the'], target: ['▁ d e r'] },
      { 'no-spm-encode': true, 'word-scores': true },
    );
    // Four pieces and the end marker.
    expect(pieces.lines[0].split('WordScores= ')[1].split(' ')).toHaveLength(5);
  });
});

test('a score that is not finite costs only its line', async () => {
  const run = setUp();
  const arrays = await readNpz(run.at('start.npz'), 'model');
  const { data, shape } = arrays.get('Wemb');
  // Only a source with this word meets the NaN, once the encoder has embeddings of its own.
  const id = Number(/^dog: (\d+)/m.exec(run.read('vocab.yml'))[1]);
  const untied = new Map(arrays);
  untied.delete('special:model.yml');
  untied.delete('Wemb');
  untied.set('decoder_Wemb', { shape, data });
  untied.set('encoder_Wemb', {
    shape,
    data: data.slice().fill(NaN, id * shape[1], (id + 1) * shape[1]),
  });
  const text = new TextDecoder()
    .decode(arrays.get('special:model.yml').data)
    .replace('tied-embeddings-all: true', 'tied-embeddings-all: false')
    .replace('tied-embeddings: false', 'tied-embeddings: true');
  const options = new Int8Array(Buffer.from(text));
  await writeNpz(
    run.at('start.npz'),
    untied.set('special:model.yml', { shape: [options.length], data: options }),
  );

  const index = run.lines('test.en').findIndex((line) => !line.includes('dog'));
  const source = ['the dog', run.lines('test.en')[index]];
  const translated = await run.translate(source);
  expect(translated.lines).toEqual(['', run.lines('greedy.expected')[index]]);
  expect(translated.error).toMatch(/^1 of 2 .* in, line 1: the model gives no finite score/);
  const scored = await run.score({ source, target: ['der', run.lines('test.de')[index]] });
  expect(scored.lines[0]).toBe('nan');
  expectSameLines([scored.lines[1]], [run.lines('score.expected')[index]]);
});

test('a Translator rejects a line that it cannot use, and logs a cut', async () => {
  const { at, common } = setUp();
  const { log, logger } = recorder();
  const options = { ...common, models: [at('start.npz')], 'beam-size': 1 };
  const strict = await Translator.load(options);
  await expect(strict.translate(['dog', LONG])).rejects.toThrow('The input, line 2: 61 tokens');
  await strict.close();
  const cutting = await Translator.load(
    { ...options, 'max-length-crop': true, tsv: true },
    { logger },
  );
  await cutting.translate(['dog', LONG]);
  await cutting.close();
  expect(log.join('\n')).toMatch(/No effect from tsv: [^]*The input, line 2: 61 tokens .* is cut/);
});
