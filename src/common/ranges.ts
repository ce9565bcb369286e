/** Of a flat array. */
export interface Range {
  begin: number;
  end: number;
}

/** Those of `ranges` that reach into `whole`, cut down to it. */
export function partsWithin<R extends Range>(whole: Range, ranges: R[]): R[] {
  return ranges
    .filter(({ begin, end }) => Math.max(begin, whole.begin) < Math.min(end, whole.end))
    .map((each) => ({
      ...each,
      begin: Math.max(each.begin, whole.begin),
      end: Math.min(each.end, whole.end),
    }));
}
