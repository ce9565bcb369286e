/** The pieces of test/marian-cases/sentencepiece that only its German text has. */
const GERMAN = ['K', 'L', 'M', 'F', 'B', 'ß', 'ä'];

/**
 * A text shortlist that allows every sentence all tokens but `lacked` and a few others. They are a
 * multiple of eight, so that no reader fills them up with the one that is lacked.
 */
export function shortlistWithout(lacked, tokens) {
  const others = GERMAN.slice(0, (tokens.length - 1) % 8);
  const allowed = tokens.filter((token) => token !== lacked && !others.includes(token));
  return allowed.map((token) => `${token} </s> 1\n`).join('');
}
