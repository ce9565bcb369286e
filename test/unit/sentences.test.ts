import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { joinTranslations } from '#dist/translation/sentences/join.js';
import { hasLostSentences } from '#dist/translation/sentences/lost.js';
import { splitSentences } from '#dist/translation/sentences/split.js';

describe('splitting', () => {
  // A bar stands where a sentence begins.
  test.each([
    '',
    'A man walks. |A dog runs! |Does it? |Yes.',
    'Mr. Smith met Dr. Jones and Prof. A. Lee. |They talked.',
    'J. R. R. Tolkien wrote it. |George W. Bush read it.',
    'The U.S. Army left the U.S. |The war was over.',
    'Take fruit, e.g. The Apple, pears etc. |Then go.',
    'He was 25. |Peter was older.',
    'The train stopped. |20 people got off, ca. 5 of them late.',
    'A dog runs. |2 men sit, see p. 4, Sec. 2 and fig. 3 of Jan. 5.',
    'I am at gate 12. |Dogs play.',
    'Wir kommen am 3. Mai. |Es gibt z. B. Kuchen bzw. Torte, z.B. Sachertorte.',
    'Sie feiert ihren 80. Geburtstag in der Hauptstr. Nummer 5. |Er kommt auch.',
    '1. Open the door. |2. Close it.',
    '"Stop!" she said. |"Why?" |Nobody knew.',
    'See https://example.com/a?B=1 for more. |It costs 3.50 euros.',
    '« Viens ici. » |Il est venu.',
    'M. Dupont est là. |Mme. Durand aussi.',
    'А. С. Пушкин родился в г. Москве. |Он поэт.',
    '他来了。|她走了！|好吗？',
    '「行こう。」と彼は言った。|雨だった。',
    'वह आया। |वह गई।',
    '... Well. |Good! :-)',
    'A title\n\n|and a line',
  ])('%j', (marked) => {
    expect(splitSentences(marked.replaceAll('|', ''))).toEqual(marked.split('|'));
  });

  test('a long line is cut as its parts are, wherever the windows fall', () => {
    const sentences = ['Dr. Lee came on time. ', 'Er kam am 3. Mai zu uns. ', 'Why? ', '他来了。'];
    const many = Array.from({ length: 8000 }, (_, i) => sentences[i % sentences.length]);
    expect(splitSentences(many.join(''))).toEqual(many);
  });

  test('no text is lost, and no sentence is marks alone', () => {
    const unit = fc.constantFrom(...'aB3.!? \n"»。他😀', 'Mr', '. ');
    fc.assert(
      fc.property(fc.string({ unit, maxLength: 40 }), (line) => {
        const sentences = splitSentences(line);
        expect(sentences.join('')).toBe(line);
        if (sentences.length > 1) for (const each of sentences) expect(each).toMatch(/[\p{L}\d]/u);
      }),
      { seed: 1, numRuns: 500 },
    );
  });
});

describe('joining', () => {
  const sentence = (ids, lineFeeds = 0) => ({ sides: [ids], lineFeeds });
  const found = (text, rest = {}) => ({
    text,
    words: [],
    wordScores: [],
    score: 0,
    features: [0],
    ...rest,
  });

  test.each([
    [['Er kam.', 'Sie ging.'], 'Er kam. Sie ging.'],
    [['他来了。', '“好。”', 'Tom 走了。'], '他来了。“好。”Tom 走了。'],
    [['그가 왔다.', '그녀가 갔다.'], '그가 왔다. 그녀가 갔다.'],
    [['', 'Ja.', '', 'Nein.', ''], 'Ja. Nein.'],
  ])('%j', (texts, expected) => {
    const sentences = texts.map(() => sentence([0]));
    const translations = texts.map((text) => found(text));
    expect(joinTranslations(sentences, translations, false).text).toBe(expected);
  });

  test('scores add up, attention stays within each sentence, and line feeds are kept', () => {
    const first = {
      words: [7],
      wordScores: [-1],
      score: -0.5,
      features: [-1, -2],
      alignment: [[0.25, 0.75]],
    };
    const second = {
      words: [8, 0],
      wordScores: [-2, -3],
      score: -2,
      features: [-5, -4],
      alignment: [[1], [1]],
    };
    const sentences = [sentence([5, 0], 2), sentence([0])];
    expect(joinTranslations(sentences, [found('a', first), found('b', second)], false)).toEqual({
      text: 'a\n\nb',
      words: [7, 8, 0],
      wordScores: [-1, -2, -3],
      score: -2.5,
      features: [-6, -6],
      alignment: [
        [0.25, 0.75, 0],
        [0, 0, 1],
        [0, 0, 1],
      ],
    });
  });
});

test.each([
  ['A man walks. A dog runs.', 'Ein Mann geht.', true],
  ['A man walks. A dog runs. It rains.', '他走了。下雨了。', true],
  ['A man walks. A dog runs.', 'ein mann geht . ein hund rennt .', false],
  ['A man walks. A dog runs.', 'Ein Mann geht; ein Hund rennt.', false],
  ['Mr. Smith walks.', 'Herr Smith geht.', false],
  ['He came. She left.', 'เขามา เธอไป', false],
])('%j as %j has lost a sentence: %s', (source, translation, expected) => {
  expect(hasLostSentences(source, translation)).toBe(expected);
});
