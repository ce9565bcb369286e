// What the log tells of a run before and beside its costs.
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { defaultsOf } from '#dist/config/resolve.js';
import { parseLogLine } from '#dist/report/log-line.js';
import { idleOptions, idleVocabularyOptions } from '#dist/training/options/idle.js';
import { logHeader } from '#dist/training/logging/header.js';
import { trainingOptions } from '#dist/training/options/all.js';
import { ON_DISK, openCorpus } from '../support/corpora.js';
import { scratch } from '../support/files.js';
import { recordingLogger } from '../support/groups.js';

const DEFAULTS = defaultsOf(trainingOptions);

test("the header is a version and the options as YAML, and a user's text stays on its line", () => {
  const texts = ['a\nb', 'x [y] "z"', 'Ep. 1 : Up. 9 : Sen. 1 : Cost 1.0 : Time 1s', 'no'];
  const options = {
    ...DEFAULTS,
    model: 'two\nlines.npz',
    'valid-script-args': texts,
    'parameter-groups': [{ match: ['a', 'b'], frozen: true }],
  };
  const { lines, logger } = recordingLogger();
  logHeader(options, logger);
  const [version, ...config] = lines;
  expect(version).toMatch(/^\[marian\] graphgroup v\d+\.\d+\.\d+\S* \S+ \S+$/);
  expect(config.filter((line) => !/^\[config\] (?!.*\] )[^\n]+$/.test(line))).toEqual([]);
  expect(config).toContain(String.raw`[config] model: "two\nlines.npz"`);
  expect(parse(config.map((line) => line.slice('[config] '.length)).join('\n'))).toEqual(options);
  expect(lines.filter(parseLogLine)).toEqual([]);
});

describe('unknown words and cuts', () => {
  const files = { source: 'a b x a\nb\n'.repeat(1000), target: 'a\nb\n'.repeat(1000) };
  const options = { vocabs: ['s.yml', 't.yml'], 'max-length': 3, 'max-length-crop': true };

  test('are counted in the whole of a small corpus', async () => {
    const { log } = await openCorpus(scratch(files), options);
    expect(log).toEqual([
      '[data] Read 2,000 sentences; dropped 0 with an empty side and cut 1,000 to max-length 3',
      expect.stringMatching(
        /source words in the training corpus: 20.00% \(1,000 of 5,000\).* s.yml /,
      ),
      '[data] Unknown target words in the training corpus: 0.00% (0 of 2,000)',
    ]);
  });

  test('are told of what was read, if a run ends before it has a whole sample', async () => {
    const unshuffled = { ...options, shuffle: 'none', 'maxi-batch': 1 };
    const { log, batches } = await openCorpus(scratch(files), unshuffled, ON_DISK);
    const pass = batches();
    await pass.next();
    await pass.return();
    expect(log.join('\n')).toMatch(/source words in a sample of \d+ .*: 20.00%[^]*so far, cut \d/);
  });

  test('are told of a sample of a large corpus, by its first batch and only once', async () => {
    const unshuffled = { ...options, shuffle: 'none', 'maxi-batch': 16 };
    const { log, batches, epoch } = await openCorpus(scratch(files), unshuffled, ON_DISK);
    const pass = batches();
    await pass.next();
    expect(log.join('\n')).toMatch(/source words in a sample of 1,024 training sentences: 20.00%/);
    expect(log.join('\n')).toMatch(/Of 1,024 sentences read so far, cut 512 to max-length 3/);
    await pass.return();
    await epoch({ epoch: 2 });
    expect(log.filter((line) => line.includes('Unknown'))).toHaveLength(2);
  });
});

describe('options without effect', () => {
  const RUN = { resumes: false, metrics: [], hooks: [], gpus: 0, canBeLate: false };
  const sets = { 'valid-sets': ['a', 'b'] };
  const cost = { metrics: ['cross-entropy'] };
  const namesIn = (notes) => notes.flatMap((note) => /from (.*?):/.exec(note)[1].split(', '));

  test.for([
    [{ 'weight-init': 'marian', 'no-restore-corpus': true }, { resumes: true }, ['weight-init']],
    [{ 'weight-init': 'marian', 'no-restore-corpus': true }, {}, ['no-restore-corpus']],
    [{ 'keep-best': true, 'early-stopping': 3 }, {}, ['keep-best', 'early-stopping']],
    [{ 'keep-best': true, 'beam-size': 2 }, { hooks: ['mine'] }, []],
    [{ ...sets, 'valid-freq': '0', 'keep-best': true }, {}, ['valid-sets', 'keep-best']],
    [{ 'valid-freq': '0' }, { hooks: ['mine'] }, ['the hooks mine']],
    [{ ...sets, 'beam-size': 2, 'valid-mini-batch': 4 }, cost, ['beam-size']],
    [{ ...sets, 'beam-size': 2 }, { metrics: ['bleu'] }, []],
    [{ 'async-lookahead': 0.5 }, {}, ['async-lookahead']],
    [{ 'async-lookahead': 0.5 }, { canBeLate: true }, []],
    [{ 'async-lookahead': 0.5, 'sync-sgd': true }, {}, ['async-lookahead']],
    [{ overwrite: true, 'overwrite-checkpoint': false }, {}, ['overwrite-checkpoint']],
    [{ 'train-sets': ['stdin'], shuffle: 'none', 'shuffle-in-ram': true }, {}, ['shuffle-in-ram']],
    [{ 'lr-decay': 0.5, 'lr-decay-freq': 10 }, {}, ['lr-decay-freq']],
  ])('of %j in a run with %j are %j', ([given, run, idle]) => {
    const notes = idleOptions({ ...DEFAULTS, ...given }, given, { ...RUN, ...run });
    expect(namesIn(notes)).toEqual(idle);
  });

  test('include those for training a .spm, if it exists', () => {
    const given = { vocabs: ['v.spm'], 'sentencepiece-options': '--x', 'dim-vocabs': [90] };
    const idle = (rows, created) =>
      namesIn(idleVocabularyOptions({ ...DEFAULTS, ...given, 'dim-vocabs': rows }, given, created));
    expect(idle([80], [])).toEqual(['sentencepiece-options', 'dim-vocabs']);
    expect(idle([90], ['v.spm'])).toEqual([]);
  });
});
