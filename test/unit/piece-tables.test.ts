// Vocabularies whose ids come from a table, while SentencePiece only cuts the text.
import { describe, expect, test } from 'vitest';
import { Random } from '#dist/common/random.js';
import { encodersOf } from '#dist/data/encoder.js';
import { preprocessAsOpus } from '#dist/data/subwords/opus-preprocessing.js';
import { formatSubwords, readSpm } from '#dist/data/stored-vocabulary.js';
import { readVocabulary } from '#dist/data/vocabulary-files.js';
import { idsOf, wordVocabulary } from '#dist/data/vocabulary.js';
import { linesOf, marianCase } from '../support/files.js';

const load = async (source) => (await readVocabulary(source)).cutTo(Infinity);

/** The case's pieces backwards, after some tokens that its segmenter lacks. */
async function tableFor(convention) {
  const folder = marianCase('sentencepiece');
  const spm = readSpm(folder.at('vocab.spm'));
  const tokens = ['>>de<<', '>>nl<<', '"', '<0xC3>', '<0xA9>', ...spm.tokens.toReversed(), '<pad>'];
  const stored = { ...spm, tokens, convention };
  const spell = (ids) => ids.map((id) => tokens[id]);
  return { folder, spm, stored, spell, table: await load(stored), plain: await load(spm) };
}

describe.for(['opus-mt', 'huggingface'])('a table for %s', (convention) => {
  test("gives its own ids to the segmenter's pieces, and the text back", async () => {
    const { folder, spm, spell, table, plain } = await tableFor(convention);
    expect(spell([table.end, table.unknown])).toEqual(['</s>', '<unk>']);
    for (const line of linesOf(folder.read('test.de'))) {
      expect(spell(table.encode(line))).toEqual(plain.encode(line).map((id) => spm.tokens[id]));
      expect(table.decode(table.encode(line))).toBe(line);
    }
    expect(table.decode([3, 4, table.end])).toBe('é');
  });

  test('keeps a leading language tag whole, and objects to one that it lacks', async () => {
    const { table } = await tableFor(convention);
    for (const line of ['>>nl<< the dog', ' >>nl<<the dog'])
      expect(table.encode(line)).toEqual([1, ...table.encode('the dog')]);
    expect(table.encode('the >>nl<<')).not.toContain(1);
    expect(table.objectionTo('>>nl<< the dog')).toBeUndefined();
    expect(table.objectionTo('>>fr<< the dog')).toMatch(
      /no language >>fr<<. It has >>de<< >>nl<<$/,
    );
  });

  test('is the same from a file, on a data thread, and when other cuts are drawn', async () => {
    const { folder, stored, table } = await tableFor(convention);
    delete stored.tokens[3];
    folder.write('v.subwords', formatSubwords(stored));
    const saved = await load(folder.at('v.subwords'));
    expect(saved.fingerprint()).toBe((await load(stored)).fingerprint());
    const [encoder] = await encodersOf([saved.recipe()]);
    const line = '>>de<< the tired “king” sees the young dog';
    const ids = table.encode(line);
    expect(encoder.encode(line)).toEqual(ids);
    const drawn = encoder
      .sampler(0.01)(ids, new Random(1))
      .map(({ id }) => id);
    expect(drawn).not.toEqual(ids);
    expect(table.decode(drawn)).toBe(table.decode(ids));
  });

  test('of another model is refused', async () => {
    const { stored } = await tableFor(convention);
    const tokens = stored.tokens.map((token) => (token.startsWith('<') ? token : `${token}ж`));
    await expect(load({ ...stored, path: 'vocab.json', tokens })).rejects.toThrow(
      /vocab\.json: it lacks most of the frequent pieces/,
    );
  });
});

test('only OPUS-MT changes punctuation, and only Hugging Face has a <pad>', async () => {
  const [opus, face] = [await tableFor('opus-mt'), await tableFor('huggingface')];
  expect(opus.spell(opus.table.encode('dog”')).at(-2)).toBe('"');
  expect(face.spell(face.table.encode('dog”')).at(-2)).toBe('<unk>');
  expect(opus.spell(opus.table.special)).toEqual([]);
  expect(face.spell(face.table.special)).toEqual(['<pad>']);
  expect(preprocessAsOpus(' “a”，b。c…\t１２％\u200Bit’s ')).toBe(`"a",b. c... 12% it's`);
});

test('a list of pieces objects to text that is not cut into them', async () => {
  const { spm, table, spell } = await tableFor('opus-mt');
  const list = wordVocabulary(idsOf(spm.tokens));
  expect(list.objectionTo('the tired king')).toMatch(/not cut into pieces/);
  expect(list.objectionTo(spell(table.encode('the tired king')).join(' '))).toBeUndefined();
  expect(list.objectionTo('')).toBeUndefined();
  expect(wordVocabulary(idsOf(['</s>', '<unk>', 'the'])).objectionTo('the king')).toBeUndefined();
});
