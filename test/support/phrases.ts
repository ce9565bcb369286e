const PHRASES = {
  en: ['a dog runs', 'a cat runs', 'a dog sleeps', 'the cat sleeps'],
  de: ['ein Hund rennt', 'eine Katze rennt', 'ein Hund schläft', 'die Katze schläft'],
};

/** The contents of these files: four lines of German for a `.de`, and the same in English for the rest. */
export function phraseFiles(...names) {
  const textOf = (name) => `${PHRASES[name.endsWith('.de') ? 'de' : 'en'].join('\n')}\n`;
  return Object.fromEntries(names.map((name) => [name, textOf(name)]));
}

/** Both sides of each of these corpora. */
export function phrasePairs(...names) {
  return phraseFiles(...names.flatMap((name) => [`${name}.en`, `${name}.de`]));
}
