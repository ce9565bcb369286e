// Translates with Bergamot's npm package, which chooses its settings by the names of the files.
// Reads a JSON list of { folder, lines, config } and writes a list of each job's translations.
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';

const PACKAGE = new URL('node_modules/@browsermt/bergamot-translator', import.meta.url);
const PAIR = { from: 'en', to: 'de' };

// The package's worker uses `require`, although the package says that it is a module.
const copy = mkdtempSync(join(tmpdir(), 'graphgroup-bergamot-'));
process.on('exit', () => rmSync(copy, { recursive: true }));
cpSync(PACKAGE, copy, { recursive: true, dereference: true });
writeFileSync(join(copy, 'worker/package.json'), '{ "type": "commonjs" }');
const { TranslatorBacking } = await import(pathToFileURL(join(copy, 'translator.js')));

async function translate({ folder, lines, config }) {
  const parts = readdirSync(folder).flatMap((name) => {
    const part = /^(model|lex|vocab|srcvocab|trgvocab)\..*(bin|spm)$/.exec(name)?.[1];
    return part ? [[part, { name }]] : [];
  });
  class FromFolder extends TranslatorBacking {
    onerror = (error) => {
      console.error(error);
      process.exit(1);
    };
    async loadModelRegistery() {
      return [{ ...PAIR, files: { ...Object.fromEntries(parts), config } }];
    }
    async fetch(name) {
      return Uint8Array.from(readFileSync(join(folder, name))).buffer;
    }
  }
  const backing = new FromFolder();
  const { worker, exports: engine } = await backing.loadWorker();
  try {
    await engine.loadTranslationModel(PAIR, await backing.getTranslationModel(PAIR));
    const texts = lines.map((text) => ({ text, html: false, qualityScores: false }));
    return (await engine.translate({ models: [PAIR], texts })).map(({ target }) => target.text);
  } finally {
    worker.terminate();
  }
}

const translations = [];
for (const job of JSON.parse(readFileSync(0, 'utf8'))) translations.push(await translate(job));
console.log(`\n${JSON.stringify(translations)}`);
