// The commands and programs of the manual, for the tests that run them.
export const FENCED = /^ *(```+|~~~+)(.*)\n([^]*?)^ *\1$/gm;

/** A program begins with a comment that names its file, and `text` is output. */
export function blocksOf(markdown) {
  return [...markdown.matchAll(FENCED)]
    .filter(([, , language]) => language !== 'text')
    .map(([, , language, code]) => ({
      code,
      isShell: language === 'sh',
      file: language === 'js' ? /^\/\/ (\S+\.mjs)\n/.exec(code)?.[1] : undefined,
    }));
}
