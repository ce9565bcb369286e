// Whether a full stop ends a sentence. Unicode's rules say yes before any capital letter. A model does
// not say what language it reads, so the words of several languages are listed together.

const wordsOf = (text: string): Set<string> => new Set(text.trim().split(/\s+/));

/** Something always follows these. Case counts: "Gen." is a title, and "gen." may end a sentence. */
const LEADING = wordsOf(`
  Mr Mrs Ms Mx Messrs Dr Drs Prof Rev Fr Hon Gen Col Maj Capt Cpt Lt Sgt Cpl Cmdr Adm Gov Sen Rep Pres
  Supt Det Insp Mt Ft vs cf viz e.g i.e E.g I.e approx incl excl Fig Figs Eq Vol pp
  Hr Hrn Frl Dipl Ing Dipl.-Ing Mag med rer nat phil jur Nr Abs Abb Bd Kap Tel bzw ca vgl Vgl ggf evtl
  inkl exkl zzgl sog bspw geb gest ehem insb lt z.B Z.B d.h u.a v.a z.T u.U i.d.R
  MM Mme Mmes Mlle Mgr Ste Sra Sras Sres Srta Dra Dña Lic Avda Av Sig Sig.ra Dott Dott.ssa Avv Profa
  dhr mevr mw dr prof mgr inż ing doc ul np tzw tzv např tj bijv bl.a t.ex f.eks
  ул им проф акад тов см напр т.е т.к
`);

/** These may also be the last word of a sentence. */
const TRAILING = wordsOf(`
  etc Inc Ltd Co Corp Bros Jr Sr St Ave Blvd Rd Dept Univ Assn Ph.D al No Nos Art
  Jan Feb Apr Jun Jul Aug Sep Sept Oct Okt Nov Dec Dez usw Str Mio Mrd Tsd Jh Chr Std Min
  др гг руб тыс млн млрд
`);

/** A number often follows these, with a capital or without. */
const NUMBERED = wordsOf(`
  no nos nr num art sec sect ch chap para par pg fig figs tab eq ref ver rev ed op ext tel apt ste max min avg
  est mar rs kr fr vol bd aufl anm ziff rn hs pag pág núm стр рис табл
`);

/** Words that begin many sentences, and no name. */
const OPENERS = wordsOf(`
  A An The This That These Those There Here It He She We They You I His Her Its Our Their My Your In On At
  As But And So Yet If When While After Before However Then Now What Who Why How Where Some Many One Two
  For With Not No Yes Please
  Der Die Das Den Dem Ein Eine Einer Er Sie Es Wir Ich Ihr Dies Diese Dieser Dieses Dort Hier Da Dann Danach
  Doch Aber Und Auch Im Am Auf Mit Nach Bei Für Wenn Als Was Wer Wie Warum Sein Seine Ihre Zwei Bitte
  Les Un Une Il Elle Ils Elles Nous Vous Je Ce Cette Mais Dans Los Las Una Pero Esto Esta Het Een Hij Zij
  Он Она Они Оно Мы Я Это Но В На
`);

/** German writes "3." for "third", and begins the noun after it with a capital. */
const GERMAN =
  /[äöüß]|\b(?:der|die|das|den|dem|des|eine[mnrs]?|und|ist|(?<!\bI )am|im|vom|zu[mr]|beim|bis|seit|[ms]eine?[mnrs]?|ihre?[mnrs]?)\b/i;
const MONTH =
  /^(?:Januar|Jänner|Februar|März|April|Mai|Ju[nl]i|August|(?:Sept|Nov|Dez)ember|Oktober)$/;
const ORDINAL = /^(?:\d{1,3}|[IVX]{2,5}|\d\d?\.\d\d?)$/;
const NUMBERING = /^\s*(?:\d{1,3}(?:\.\d{1,3})*|[IVX]{1,5}|\p{L})$/u;
/** An initial, or letters with stops between them, as in U.S. A Chinese or Korean word may be one character. */
const LETTERS = /^(?:\p{Cased}{1,2}\.-?)*\p{Cased}$/u;

/** `before` is the end of the sentence, without its full stop. `after` is the start of what follows. */
export function endsSentence(before: string, after: string): boolean {
  if (NUMBERING.test(before)) return false;
  const word = before
    .split(/[\s/]/)
    .at(-1)!
    .replace(/^[^\p{L}\p{N}]+/u, '');
  if (LEADING.has(word) || /(?:^|[\s(])(?:[zZ]\.\sB|d\.\sh|u\.\sa)$/.test(before)) return false;
  if (/^\d/.test(after) && NUMBERED.has(word.toLowerCase())) return false;
  const [, next = '', stop] = /^[^\p{L}\p{N}]*(\p{L}*)(\.?)/u.exec(after)!;
  const isOrdinal = ORDINAL.test(word) && (MONTH.test(next) || GERMAN.test(before));
  const mayGoOn = isOrdinal || TRAILING.has(word) || LETTERS.test(word) || word.endsWith('str');
  return !mayGoOn || (OPENERS.has(next) && !stop);
}
