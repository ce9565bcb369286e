/** A unit with a variant for each entry of `texts`, whose values are XML. */
export function unit(texts, attribute = 'xml:lang') {
  const variants = Object.entries(texts).map(
    ([language, text]) => `<tuv ${attribute}="${language}"><seg>${text}</seg></tuv>`,
  );
  return `<tu>${variants.join('')}</tu>`;
}

/** A TMX file whose first unit is on line 4. */
export function tmx(units, { source = 'en', encoding = 'UTF-8', doctype = '' } = {}) {
  return `<?xml version="1.0" encoding="${encoding}"?>
${doctype}<tmx version="1.4"><header srclang="${source}" segtype="sentence"/>
<body>
${units.join('\n')}
</body></tmx>
`;
}

export const memoryOf = (pairs) => tmx(pairs.map(([en, de]) => unit({ en, de })));
