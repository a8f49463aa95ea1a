import type { Command } from 'commander';
import type { Feeds, Profile, Session } from 'netfold';
import { addDataFlags, type DataFlags, dataOptionsOf } from '../data.js';
import { feedsOf, readArguments } from '../feeds.js';
import { plural, showBytes, showMilliseconds, showPercent, showSources, table } from '../format.js';
import { count } from '../parsers.js';
import { addSessionFlags, nfmOf, openSession, type SessionFlags } from '../session.js';
import { print, printJson, showProgress } from '../terminal.js';

interface Flags extends DataFlags, SessionFlags {
  runs?: number;
  profile?: boolean;
  json?: boolean;
}

/** The engine compiles hot WebAssembly again in the background, so early runs are slower. */
const WARM_UP = { runs: 2, milliseconds: 500 };
const MEASURE = { runs: 5, milliseconds: 2000 };
const MAX_PROFILED_RUNS = 20;
const SLOWEST_STEPS = 10;

/** Each run's milliseconds, sorted, of at least so many runs and so much time. */
async function time(session: Session, feeds: Feeds, step: string, least: typeof MEASURE): Promise<number[]> {
  const times: number[] = [];
  for (const end = performance.now() + least.milliseconds; times.length < least.runs || performance.now() < end;) {
    const start = performance.now();
    await session.run(feeds);
    showProgress({ step, done: times.push(performance.now() - start) });
  }
  return times.sort((a, b) => a - b);
}

const showRate = (multiplyAddsPerMillisecond: number): string => (multiplyAddsPerMillisecond / 1e6).toFixed(1);

function describeSteps(profile: Profile, all: boolean): string[] {
  const slowest = [...profile.steps].sort((a, b) => b.milliseconds - a.milliseconds).slice(0, SLOWEST_STEPS);
  const rows = (all ? profile.steps : slowest).map(
    ({ op, kernel, milliseconds, multiplyAdds, shareOfPeak, sources }) => [
      showMilliseconds(milliseconds),
      showPercent(milliseconds / (profile.milliseconds || 1)),
      multiplyAdds > 0 && milliseconds > 0 ? showRate(multiplyAdds / milliseconds) : '',
      shareOfPeak > 0 ? showPercent(shareOfPeak) : '',
      op,
      kernel,
      showSources(sources),
    ],
  );
  const isWhole = all || profile.steps.length <= SLOWEST_STEPS;
  return [
    isWhole ? 'Steps' : `The slowest of ${profile.steps.length} steps (--profile lists all)`,
    ...table([['time', 'share', 'GMAC/s', 'of peak', 'op', 'kernel', 'from'], ...rows]),
  ];
}

async function bench(path: string, inputs: string[], flags: Flags): Promise<void> {
  const session = await openSession(await nfmOf(path, flags), flags);
  const data = dataOptionsOf(flags);
  const feeds = await feedsOf(session, await readArguments(session, inputs, data, flags.shape), data);
  await time(session, feeds, 'warming up', WARM_UP);
  const times = await time(session, feeds, 'timing', flags.runs ? { runs: flags.runs, milliseconds: 0 } : MEASURE);
  const at = (share: number): number => times[Math.floor(share * (times.length - 1))]!;
  const milliseconds = { median: at(0.5), min: at(0), p90: at(0.9) };
  const profile = await session.profile(feeds, { runs: Math.min(times.length, MAX_PROFILED_RUNS) });
  const { build, threads } = session;
  const memory = session.memory();
  const shapes = Object.fromEntries(Object.entries(feeds).map(([name, { dims }]) => [name, dims]));
  if (flags.json) return printJson({ build, threads, shapes, runs: times.length, milliseconds, memory, profile });
  print(
    `${showMilliseconds(milliseconds.median)} a run: the median of ${times.length}, ` +
      `on ${plural(threads, 'thread')} with the ${build} build`,
    `Fastest ${showMilliseconds(milliseconds.min)}; nine in ten within ${showMilliseconds(milliseconds.p90)}`,
    `Inputs: ${Object.entries(shapes)
      .map(([name, dims]) => `${name}=${dims.join(',')}`)
      .join(' ')}`,
    `Memory: ${showBytes(memory.weights)} of weights, ${showBytes(memory.activations)} of activations`,
    `Peak: ${showRate(profile.peak.float)} GMAC/s in float, ${showRate(profile.peak.int8)} in int8`,
    '',
  );
  for (const line of describeSteps(profile, flags.profile ?? false)) print(line);
}

export function addBench(program: Command): void {
  const command = addSessionFlags(program.command('bench').description('time a model, and each of its steps'))
    .option('--runs <n>', 'how many runs to time (default: those of two seconds)', count)
    .option('--profile', 'list every step in order, not only the slowest')
    .option('--json', 'print the figures as JSON')
    .action(bench);
  addDataFlags(command);
}
