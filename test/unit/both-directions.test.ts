import { expect, test } from 'vitest';
import { requireTurnable } from '#dist/data/both-directions.js';
import { wordVocabulary } from '#dist/data/vocabulary.js';
import { examplesOf, filesOf, ON_DISK, openCorpus, PAIRS, SMALL } from '../support/corpora.js';
import { scratch } from '../support/files.js';

const byLine = (batches) =>
  examplesOf(batches)
    .flat()
    .toSorted((a, b) => a.line - b.line);

test.for([{}, ON_DISK])(
  'two epochs have each pair in both directions, and later ones in its own: %o',
  async (place) => {
    const folder = scratch(filesOf(PAIRS));
    const plain = byLine(await (await openCorpus(folder, SMALL)).epoch());
    const { epoch } = await openCorpus(folder, { ...SMALL, 'both-directions': 2 }, place);
    const [first, second] = [byLine(await epoch({ epoch: 1 })), byLine(await epoch({ epoch: 2 }))];
    expect(first).toHaveLength(plain.length);
    for (const [i, { line, sides }] of plain.entries()) {
      const inOrder = [sides, sides.toReversed()];
      expect([first[i].sides, second[i].sides]).toEqual(line % 2 ? inOrder.toReversed() : inOrder);
    }
    expect(byLine(await epoch({ epoch: 3 }))).toEqual(plain);
  },
);

test('a resume gives the rest of the epoch in the same directions', async () => {
  const { epoch } = await openCorpus(scratch(filesOf(PAIRS)), { ...SMALL, 'both-directions': 1 });
  const whole = await epoch();
  const rest = await epoch({ position: whole[4].position() });
  expect(examplesOf(rest)).toEqual(examplesOf(whole.slice(5)));
});

test("a pair's alignment and weight turn with it", async () => {
  const folder = scratch({ source: 'a a b', target: 'b', links: '2-0', weights: '0.5' });
  const { epoch } = await openCorpus(folder, {
    'both-directions': 2,
    'guided-alignment': folder.at('links'),
    'data-weighting': folder.at('weights'),
  });
  expect(byLine(await epoch({ epoch: 2 }))).toEqual([
    {
      line: 0,
      sides: [
        [3, 0],
        [2, 2, 3, 0],
      ],
      weights: [0.5, 0.5, 0.5, 0.5],
      links: [[0, 2]],
    },
  ]);
});

const vocabularyOf = (word) =>
  wordVocabulary(new Map(['</s>', '<unk>', word].map((each, id) => [each, id])));
const [a, b] = [vocabularyOf('a'), vocabularyOf('b')];

test.for([
  [/no source/, [a]],
  [/one vocabulary for both languages/, [a, b]],
  [/only one epoch/, [a, a], [], ['stdin']],
  [/language tags/, [{ ...a, languageTags: ['>>deu<<'] }, a]],
  [/source words have no weights/, [a, a], ['weight']],
])('it is refused with %s', ([cause, vocabularies, columns = [], paths = []]) => {
  const check = (epochs) => () =>
    requireTurnable({ columns, paths }, vocabularies, {
      'both-directions': epochs,
      'data-weighting-type': 'word',
    });
  expect(check(1)).toThrow(cause);
  expect(check(0)).not.toThrow();
});
