/** For the n-grams of one length: how many each side has, and how many they share. */
interface Overlap {
  hypothesis: number;
  reference: number;
  shared: number;
}

function countNgrams(tokens: string[], n: number): Map<string, number> {
  const counts = new Map<string, number>();
  for (let i = 0; i + n <= tokens.length; i++) {
    const ngram = tokens.slice(i, i + n).join(' ');
    counts.set(ngram, (counts.get(ngram) ?? 0) + 1);
  }
  return counts;
}

/** Summed over pairs of sentences. An n-gram is shared as often as the side with fewer has it. */
export function overlapOf(pairs: string[][][], n: number): Overlap {
  const total = { hypothesis: 0, reference: 0, shared: 0 };
  for (const [hypothesis, reference] of pairs) {
    const available = countNgrams(reference, n);
    for (const [ngram, count] of countNgrams(hypothesis, n))
      total.shared += Math.min(count, available.get(ngram) ?? 0);
    total.hypothesis += Math.max(0, hypothesis.length - n + 1);
    total.reference += Math.max(0, reference.length - n + 1);
  }
  return total;
}
