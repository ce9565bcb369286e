import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { range } from '#dist/common/numbers.js';
import { corpusFiles, readRows } from '#dist/data/rows.js';
import { withLanguages } from '#dist/data/tmx-languages.js';
import { collect } from '../support/corpora.js';
import { scratch } from '../support/files.js';
import { tmx, unit } from '../support/tmx.js';

async function read(contents, languages = [], name = 'memory.tmx', sides = 2) {
  const log = [];
  const named = corpusFiles('train-sets', [scratch({ [name]: contents }).at(name)], sides, {});
  const files = await withLanguages(named, languages, { info: (line) => log.push(line) });
  return { pairs: (await collect(readRows(files))).flat().map(({ texts }) => texts), log };
}

const PAIR = ['“Five” €', 'Fünf Äpfel'];
const ONE = [unit({ en: PAIR[0], de: PAIR[1] })];
const utf16 = (text) => Buffer.from(text, 'utf16le');
const inWindows1252 = (text) =>
  Buffer.from(text.replace('“', '\x93').replace('”', '\x94').replace('€', '\x80'), 'latin1');

test.for([
  ['UTF-8 with a mark and CRLF', `\uFEFF${tmx(ONE).replaceAll('\n', '\r\n')}`],
  ['UTF-16LE', utf16(`\uFEFF${tmx(ONE, { encoding: 'UTF-16' })}`)],
  ['UTF-16BE', utf16(`\uFEFF${tmx(ONE, { encoding: 'UTF-16' })}`).swap16()],
  ['UTF-16 with no mark', utf16(tmx(ONE, { encoding: 'UTF-16' }))],
  ['UTF-16 that says UTF-8', utf16(`\uFEFF${tmx(ONE)}`)],
  ['UTF-8 that says UTF-16', tmx(ONE, { encoding: 'UTF-16' })],
  ['Windows-1252', inWindows1252(tmx(ONE, { encoding: 'windows-1252' }))],
  ['a DOCTYPE', tmx(ONE, { doctype: '<!DOCTYPE tmx SYSTEM "tmx14.dtd" [<!ENTITY a "b">]>' })],
  ['lang, and the target first', tmx([unit({ DE: PAIR[1], EN: PAIR[0] }, 'lang')])],
])('a memory with %s gives its text', async ([, contents]) => {
  expect((await read(contents)).pairs).toEqual([PAIR]);
  expect((await read(gzipSync(contents), [], 'Memory.TMX.gz')).pairs).toEqual([PAIR]);
});

test('characters and units may lie across the pieces that are read', async () => {
  const pairs = range(3000).map((i) => [`${i} 😀😀😀😀😀`, `${i} größer &lt;`]);
  const text = tmx(pairs.map(([en, de]) => unit({ en, de })));
  for (const contents of [text, utf16(`\uFEFF${text}`)])
    expect((await read(contents)).pairs).toEqual(
      pairs.map(([a, b]) => [a, b.replace('&lt;', '<')]),
    );
});

test.for([
  ['Press <bpt i="1">&lt;b&gt;</bpt>OK<ept i="1">&lt;/b&gt;</ept>.', 'Press OK.'],
  ['a <ph>&lt;img alt="<sub>x <hi>y</hi></sub>"&gt;</ph> b<ph x="1"/>', 'a b'],
  ['<it pos="begin">{\\i</it>a <ut>}</ut><hi type="term">b <hi>c</hi></hi>', 'a b c'],
  ['one<ph type="lb"/>two<ph>&lt;br/&gt;</ph>three', 'one two three'],
  ['a<ph>&lt;mq:ch val="\t" /&gt;</ph>b<ph>&lt;mq:ch val="&amp;#10;" /&gt;</ph>c', 'a b c'],
  ['a<ph>&lt;w:tab/&gt;</ph>b<ph>\\line </ph>c<ph>&lt;table&gt;</ph>d', 'a b cd'],
  ['\n  a\tb\r\n c&#10;d&#x2028;e ', 'a b c d e'],
  [
    'R&amp;D &#228;&#x1F600; 5&#160;m <![CDATA[<b> &amp;]]><!-- no -->',
    'R&D ä😀 5\u00A0m <b> &amp;',
  ],
  ['e&#x1E;mail hy&#x1f;phen&#xB;next', 'e-mail hyphen next'],
])('the segment %j is %j', async ([segment, text]) => {
  const noted = unit({ en: segment, de: 'x' }).replace(
    '<seg>',
    '<note>n</note><prop>p</prop><seg>',
  );
  expect((await read(tmx([noted]))).pairs).toEqual([[text, 'x']]);
});

test("OmegaT's tags are no text, but only in OmegaT's files", async () => {
  const segment = '<f0>One</f0><br1/>two <x2/> <b>';
  const units = unit({ en: segment.replaceAll('<', '&lt;'), de: 'x' });
  const by = (tool) =>
    read(`<tmx><header creationtool="${tool}" srclang="en"/><body>${units}</body></tmx>`);
  expect((await by('OmegaT')).pairs).toEqual([['One two <b>', 'x']]);
  expect((await by('MemoQ')).pairs).toEqual([[segment, 'x']]);
});

const SEVERAL = tmx(
  [
    unit({ 'en-US': 'color', 'de-DE': 'Farbe', fr: 'couleur' }),
    unit({ de_AT: 'Jänner', de: 'Januar', 'EN-gb': 'January' }),
    unit({ 'en-US': 'alone' }),
    unit({ 'en-US': 'code', 'de-DE': '<ph>x</ph> ' }),
    unit({ 'en-US': 'gray', 'en-GB': 'grey', eng: 'no' }),
  ],
  { source: '*all*' },
);

test('a language covers its regions, and units that lack one are counted', async () => {
  const { pairs, log } = await read(SEVERAL, ['DE', 'en']);
  expect(pairs).toEqual([
    ['Farbe', 'color'],
    ['Januar', 'January'],
  ]);
  expect(log).toEqual([
    expect.stringMatching(/as de-DE and de_AT and de to en-US and EN-gb: 2 units; left out 3 /),
  ]);
  expect((await read(SEVERAL, ['en', 'en-gb'])).pairs).toEqual([['gray', 'grey']]);
  expect((await read(SEVERAL, ['fr'], 'memory.tmx', 1)).pairs).toEqual([['couleur']]);
});

test('the header gives the direction', async () => {
  const { pairs, log } = await read(tmx(ONE, { source: 'de-DE' }));
  expect(pairs).toEqual([PAIR.toReversed()]);
  expect(log[0]).toContain('as de to en, as its header says');
});

test.for([
  [SEVERAL, [], /unclear .* are en-US \(4\), de-DE \(1\), fr \(1\), .*--languages SOURCE TARGET/],
  [tmx([unit({ en: 'a', de: 'b', fr: 'c' })]), [], /unclear .* en \(1\), de \(1\), fr \(1\)/],
  [tmx(ONE, { source: 'fr' }), [], /unclear .* en \(1\), de \(1\)/],
  [tmx(ONE), ['en', 'fr'], /no unit in en and fr\. .* en \(1\), de \(1\)/],
  [tmx(ONE), ['en'], /needs 2 different languages/],
  [tmx(ONE), ['en', 'EN'], /needs 2 different languages/],
])('languages that are unclear or absent are refused: %#', async ([contents, languages, cause]) => {
  await expect(read(contents, languages)).rejects.toThrow(cause);
});

const MANY = range(2000).map((i) => unit({ en: `line ${i}`, de: `Zeile ${i}` }));
const endingIn = (text, options) => tmx([...MANY, unit({ en: text, de: 'x' })], options);
const NESTED = '<!DOCTYPE tmx [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;">]>';

test.for([
  ['cut short', endingIn('a').slice(0, -30), /line 2004: the file is cut short/],
  ['cut at a unit', endingIn('a').replace(/\n<\/body.*/s, ''), /line 2004: the file is cut short/],
  ['cut in gzip', gzipSync(endingIn('a')).subarray(0, -20), /line \d+: the gzip file is damaged/],
  ['an open tag', endingIn('<hi>a'), /line 2004: the XML is malformed/],
  ['a bare &', endingIn('R & D'), /line 2004: an & starts no known entity/],
  ['its own entity', endingIn('&b;', { doctype: NESTED }), /line 2004: an & starts no known/],
  ['Latin-1', Buffer.from(endingIn('ä'), 'latin1'), /line 2004: the text is not UTF-8/],
  ['an unknown encoding', tmx(ONE, { encoding: 'morse' }), /line 1: .*"morse"/],
  ['a long segment', endingIn('a'.repeat(2 ** 19)), /line 2004: .* limit of 512 KiB/],
  ['deep nesting', endingIn('<hi>'.repeat(100)), /line 2004: .* limit of 100 levels/],
  ['XLIFF', '<xliff/>', /line 1: the file is not TMX: it starts with <xliff>/],
  ['plain text', 'a\tb\n', /line 1: the file is not XML/],
  ['nothing', '', /line 1: the file has no XML element/],
  ['no units', tmx([]), /has no unit/],
])('a file with %s is refused by name', async ([, contents, cause]) => {
  await expect(read(contents)).rejects.toThrow(new RegExp(`memory\\.tmx,? ${cause.source}`));
});
