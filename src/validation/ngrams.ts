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

/** An n-gram is shared as often as the side with fewer has it. */
export function overlapOf(hypothesis: string[], reference: string[], n: number): Overlap {
  const available = countNgrams(reference, n);
  let shared = 0;
  for (const [ngram, count] of countNgrams(hypothesis, n)) {
    shared += Math.min(count, available.get(ngram) ?? 0);
  }
  return {
    hypothesis: Math.max(0, hypothesis.length - n + 1),
    reference: Math.max(0, reference.length - n + 1),
    shared,
  };
}

export function totalOverlap(overlaps: Overlap[]): Overlap {
  const total = { hypothesis: 0, reference: 0, shared: 0 };
  for (const { hypothesis, reference, shared } of overlaps) {
    total.hypothesis += hypothesis;
    total.reference += reference;
    total.shared += shared;
  }
  return total;
}
