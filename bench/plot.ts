import { range } from '#dist/common/numbers.js';

export interface Curve {
  name: string;
  points: { x: number; y: number }[];
}

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [720, 400, 60, 700, 20, 350];
/** Told apart without colour too. */
const STROKES = [
  'stroke="#333"',
  'stroke="#d55e00" stroke-dasharray="2 3"',
  'stroke="#0072b2" stroke-dasharray="8 4"',
];

/** Multiples of `step` that cover the values. */
function ticks(values: number[], step: number): number[] {
  const [first, last] = [
    Math.floor(Math.min(...values) / step),
    Math.ceil(Math.max(...values) / step),
  ];
  return range(last - first + 1).map((i) => (first + i) * step);
}

function scale(marks: number[], from: number, to: number): (value: number) => string {
  return (value) =>
    (from + ((to - from) * (value - marks[0])) / (marks.at(-1)! - marks[0])).toFixed(1);
}

interface Axis {
  label: string;
  /** From one mark to the next. */
  step: number;
}

/** An SVG of up to three curves. */
export function plot(curves: Curve[], axes: { x: Axis; y: Axis }): string {
  const all = curves.flatMap(({ points }) => points);
  const [xTicks, yTicks] = (['x', 'y'] as const).map((axis) =>
    ticks(
      all.map((point) => point[axis]),
      axes[axis].step,
    ),
  );
  const [toX, toY] = [scale(xTicks, LEFT, RIGHT), scale(yTicks, BOTTOM, TOP)];
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${HEIGHT}" font-family="sans-serif" font-size="13" text-anchor="middle">`,
    `<rect width="${WIDTH}" height="${HEIGHT}" fill="#fff"/>`,
    ...xTicks.map((x) => `<text x="${toX(x)}" y="${BOTTOM + 20}">${x}</text>`),
    ...yTicks.map(
      (y) =>
        `<path d="M${LEFT} ${toY(y)}H${RIGHT}" stroke="#ddd"/><text x="${LEFT - 18}" y="${toY(y)}" dy="4">${y}</text>`,
    ),
    `<text x="${(LEFT + RIGHT) / 2}" y="${HEIGHT - 10}">${axes.x.label}</text>`,
    `<text transform="translate(20 ${(TOP + BOTTOM) / 2}) rotate(-90)">${axes.y.label}</text>`,
    ...curves.flatMap(({ name, points }, i) => {
      const line = points.map(({ x, y }) => `${toX(x)} ${toY(y)}`).join(' ');
      const keyY = TOP + 14 + 18 * i;
      return [
        `<path d="M${line}M${RIGHT - 190} ${keyY}h40" fill="none" stroke-width="2" ${STROKES[i]}/>`,
        `<text x="${RIGHT - 140}" y="${keyY + 4}" text-anchor="start">${name}</text>`,
      ];
    }),
    '</svg>\n',
  ].join('\n');
}
