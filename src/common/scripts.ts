// Shell commands that messages advise.
import { fileURLToPath } from 'node:url';

/** A path as one word of a command. */
export function shellWord(path: string): string {
  const word = path.startsWith('-') ? `./${path}` : path;
  return /^[\w./+:@-]+$/.test(word) ? word : `'${word.replaceAll("'", String.raw`'\''`)}'`;
}

/** Runs one of the package's scripts, wherever it is installed. */
export function scriptCommand(name: string): string {
  return `node ${shellWord(fileURLToPath(new URL(`../../scripts/${name}.js`, import.meta.url)))}`;
}
