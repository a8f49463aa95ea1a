import type { Timing } from './measure.js';
import type { Engine } from './page.js';

type Selection = Partial<Pick<Timing, 'engine' | 'precision' | 'threads'>>;

/** One table: for each model, how many times faster `ours` is than `against`. */
interface Comparison {
  title: string;
  columns: [ours: string, against: string];
  ours: Selection;
  against: Selection;
}

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? NaN) + (sorted[Math.ceil(middle)] ?? NaN)) / 2;
}

/** The least median of the selected timings; infinite if there are none. */
function best(timings: Timing[], selection: Selection): number {
  const keys = Object.keys(selection) as (keyof Selection)[];
  const selected = timings.filter((timing) => keys.every((key) => timing[key] === selection[key]));
  return Math.min(...selected.map((timing) => median(timing.milliseconds)));
}

function comparisons(timings: Timing[]): Comparison[] {
  const precisions = [...new Set(timings.map((timing) => timing.precision))];
  const engines = [...new Set(timings.map((timing) => timing.engine))];
  const peers = engines.filter((engine) => !engine.startsWith('netfold'));
  return [...new Set(timings.map((timing) => timing.threads))].flatMap((threads) => {
    const onThreads = threads === 1 ? 'one thread' : `${String(threads)} threads`;
    const withPeers = (title: string, selection: Selection, engine: Engine = 'netfold'): Comparison[] =>
      peers.map((peer) => ({
        title: `${title}, ${onThreads}`,
        columns: [engine, peer],
        ours: { ...selection, threads, engine },
        against: { ...selection, threads, engine: peer },
      }));
    const scaling = precisions.map((precision): Comparison => ({
      title: `netfold ${precision}, ${onThreads} against one`,
      columns: [onThreads, 'one thread'],
      ours: { engine: 'netfold', precision, threads },
      against: { engine: 'netfold', precision, threads: 1 },
    }));
    const gains = precisions
      .filter((precision) => precision !== 'float' && threads === 1)
      .map((precision): Comparison => ({
        title: `netfold ${precision} against its own float, ${onThreads}`,
        columns: [precision, 'float'],
        ours: { engine: 'netfold', precision, threads },
        against: { engine: 'netfold', precision: 'float', threads },
      }));
    return [
      ...precisions.flatMap((precision) => withPeers(precision, { precision })),
      ...gains,
      ...(precisions.length > 1 ? withPeers('the faster of float and int8', {}) : []),
      ...precisions.flatMap((precision) =>
        withPeers(`${precision} on plain SIMD`, { precision }, 'netfold, plain SIMD'),
      ),
      ...(threads > 1 ? scaling : []),
    ];
  });
}

export function markdownTable(header: string[], rows: string[][]): string {
  const widths = header.map((_, i) => Math.max(...[header, ...rows].map((row) => row[i]?.length ?? 0)));
  const rule = widths.map((width, i) => (i === 0 ? '-' : ':').padStart(width, '-'));
  const line = (row: string[]): string =>
    `| ${widths.map((width, i) => (row[i] ?? '')[i === 0 ? 'padEnd' : 'padStart'](width)).join(' | ')} |`;
  return [header, rule, ...rows].map(line).join('\n');
}

function section(timings: Timing[], { title, columns, ours, against }: Comparison): string[] {
  const results = [...new Set(timings.map((timing) => timing.model))]
    .map((model) => {
      const own = timings.filter((timing) => timing.model === model);
      return { model, fast: best(own, ours), slow: best(own, against) };
    })
    .filter(({ fast, slow }) => Number.isFinite(fast + slow));
  if (results.length === 0) return [];
  const rows = results.map(({ model, fast, slow }) => [model, ...[fast, slow, slow / fast].map((x) => x.toFixed(2))]);
  const logSum = results.reduce((sum, { fast, slow }) => sum + Math.log(slow / fast), 0);
  if (results.length > 1) rows.push(['geometric mean', '', '', Math.exp(logSum / results.length).toFixed(2)]);
  return [`### ${title}`, markdownTable(['Model', ...columns.map((name) => `${name}, ms`), 'Times as fast'], rows)];
}

function insightSection(timings: Timing[]): string[] {
  const rows = timings.flatMap(({ model, engine, precision, threads, bytes, insight }) => {
    if (!insight || engine !== 'netfold' || threads > 1) return [];
    const { needed, weights, heap, emptyHeap, referenceShare } = insight;
    return [
      [
        `${model}, ${precision}`,
        (weights / bytes).toFixed(2),
        (needed / 1e6).toFixed(1),
        (heap / 1e6).toFixed(1),
        (heap / needed).toFixed(2),
        ((heap - emptyHeap) / needed).toFixed(2),
        `${(100 * referenceShare).toFixed(1)}%`,
      ],
    ];
  });
  const header = [
    'Model',
    'Weights ÷ file',
    'Needed (weights and arena), MB',
    'Taken (WebAssembly memory), MB',
    'Taken ÷ needed',
    'The same without the empty instance',
    'Slowest reference kernel',
  ];
  return rows.length > 0 ? ["### netfold's memory and reference kernels", markdownTable(header, rows)] : [];
}

/** Markdown tables of medians and their ratios. */
export function report(timings: Timing[]): string {
  const speed = comparisons(timings).flatMap((comparison) => section(timings, comparison));
  return [...speed, ...insightSection(timings)].join('\n\n');
}
