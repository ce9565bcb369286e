/** Two sources with the same key are the same sentence, but for case, spacing and the form of characters. */
export function sourceKey(source: string): string {
  return source.normalize('NFKC').toLowerCase().replaceAll(/\s+/g, '');
}
