// TMX, the format of translation memories. A unit (tu) has a variant (tuv) with a segment (seg) for each language.
import { Readable } from 'node:stream';
import { excerpt } from '../common/errors.js';
import { LONGEST_LINE_BYTES, type TextSource } from '../io/lines.js';
import { parseXml, type XmlHandler } from '../io/xml.js';

interface Variant {
  /** A tag such as en-US, as the file spells it. */
  language: string;
  /** One line with no tab. It is never empty. */
  text: string;
}

interface Units {
  /** The header's srclang, or nothing. */
  sourceLanguage: string;
  units: Variant[][];
}

/** What these hold is the markup of the translated document, not its text. */
const CODES = new Set(['bpt', 'ept', 'ph', 'it', 'ut']);
/** Codes that part two words: line breaks and tabs of HTML, Word and RTF, and memoQ's tag for such a character. */
const SPACING_CODE =
  /^(<(w:|a:)?(br|tab)\b|\\(line|tab)\b|<mq:ch val="(\s|\\[tnr]|&#(9|10|13|x0*[9ad]);)+")/i;
/** OmegaT's own memories have its codes in the text, as <f0>, </f0> and <br1/>. */
const OMEGAT_CODE = /<\/?([a-z]+)\d+\/?>/gi;
/** So that a pair and its tab fit in a line. */
const LONGEST_SEGMENT_BYTES = LONGEST_LINE_BYTES / 2 - 1;
/** As Word stores them. */
const NON_BREAKING_HYPHEN = '\u001E';
const OPTIONAL_HYPHEN = '\u001F';

function oneLine(segment: string): string {
  return segment
    .replaceAll(NON_BREAKING_HYPHEN, '-')
    .replaceAll(OPTIONAL_HYPHEN, '')
    .replaceAll(/[\p{Cc}\u2028\u2029 ]{2,}|[\p{Cc}\u2028\u2029]/gu, ' ')
    .trim();
}

function withoutOmegaTCodes(segment: string): string {
  return segment.replaceAll(OMEGAT_CODE, (_, name) => (name === 'br' ? ' ' : ''));
}

class TmxHandler implements XmlHandler, Units {
  sourceLanguage = '';
  /** Those that are whole, and have not been taken. */
  readonly units: Variant[][] = [];
  private hasRoot = false;
  private isFromOmegaT = false;
  private variants: Variant[] = [];
  private language = '';
  /** The text so far, while a segment is open. */
  private segment?: { text: string; bytes: number };
  private openCodes = 0;

  open(name: string, attributes: Record<string, string | undefined>): void {
    if (!this.hasRoot && name !== 'tmx')
      throw new Error(`the file is not TMX: it starts with <${excerpt(name)}>`);
    this.hasRoot = true;
    if (name === 'header') {
      this.sourceLanguage = attributes.srclang?.trim() ?? '';
      this.isFromOmegaT = /^OmegaT/i.test(attributes.creationtool ?? '');
    } else if (name === 'tuv')
      this.language = (attributes['xml:lang'] ?? attributes.lang ?? '').trim();
    else if (name === 'seg') this.segment = { text: '', bytes: 0 };
    else if (CODES.has(name)) {
      // A line break parts two words.
      if (attributes.type === 'lb') this.text(' ');
      this.openCodes++;
    }
  }

  close(name: string): void {
    if (CODES.has(name)) this.openCodes--;
    else if (name === 'tu') this.units.push(this.variants.splice(0));
    else if (name === 'seg') {
      const whole = this.segment?.text ?? '';
      const text = oneLine(this.isFromOmegaT ? withoutOmegaTCodes(whole) : whole);
      if (text && this.language) this.variants.push({ language: this.language, text });
      this.segment = undefined;
    }
  }

  text(text: string): void {
    const { segment } = this;
    if (!segment) return;
    if (this.openCodes === 0) {
      segment.text += text;
      segment.bytes += Buffer.byteLength(text);
    } else if (SPACING_CODE.test(text)) segment.text += ' ';
    if (segment.bytes > LONGEST_SEGMENT_BYTES)
      throw new Error('a segment is longer than the limit of 512 KiB. Split it into sentences');
  }
}

/** Every unit in order, in groups as they are read. */
export async function* readUnits(path: string): AsyncGenerator<Units> {
  const handler = new TmxHandler();
  for await (const _ of parseXml(path, handler))
    yield { sourceLanguage: handler.sourceLanguage, units: handler.units.splice(0) };
}

/** en_US and EN-us are the same tag. */
export const canonicalTag = (tag: string): string => tag.toLowerCase().replaceAll('_', '-');

/** Which of `languages` a tag belongs to, or -1. en covers en-GB, unless en-GB is asked for too. */
export function sideOf(tag: string, languages: string[]): number {
  const lengths = languages.map((language) =>
    `${canonicalTag(tag)}-`.startsWith(`${canonicalTag(language)}-`) ? language.length : 0,
  );
  return lengths.some(Boolean) ? lengths.indexOf(Math.max(...lengths)) : -1;
}

/** A unit's text in each language, if it has them all. An exact tag is preferred, and then the first. */
function textsOf(unit: Variant[], languages: string[]): string[] | undefined {
  const texts = languages.map((language, side) => {
    const fitting = unit.filter((variant) => sideOf(variant.language, languages) === side);
    return (fitting.find((variant) => variant.language.length === language.length) ?? fitting[0])
      ?.text;
  });
  return texts.every(Boolean) ? texts : undefined;
}

/** The file as TSV: a line for each unit that has all the languages. */
export function tmxAsTsv(path: string, languages: string[]): TextSource {
  async function* lines(): AsyncGenerator<Buffer> {
    for await (const { units } of readUnits(path)) {
      const pairs = units.map((unit) => textsOf(unit, languages)).filter((texts) => !!texts);
      yield Buffer.from(pairs.map((texts) => `${texts.join('\t')}\n`).join(''));
    }
  }
  return { name: path, open: () => Readable.from(lines(), { objectMode: false }) };
}
