import type { Command } from 'commander';
import { type Profile, timeInTurns } from 'netfold';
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

const MAX_PROFILED_RUNS = 20;
const SLOWEST_STEPS = 10;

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
  const least = flags.runs ? { turns: flags.runs, milliseconds: 0 } : { turns: 5, milliseconds: 2000 };
  const [timing] = await timeInTurns([() => session.run(feeds)], { ...least, warmUp: 500, onProgress: showProgress });
  const { turns: runs, ...milliseconds } = timing;
  const profile = await session.profile(feeds, { runs: Math.min(runs, MAX_PROFILED_RUNS) });
  const { build, threads } = session;
  const memory = session.memory();
  const shapes = Object.fromEntries(Object.entries(feeds).map(([name, { dims }]) => [name, dims]));
  if (flags.json) return printJson({ build, threads, shapes, runs, milliseconds, memory, profile });
  print(
    `${showMilliseconds(milliseconds.median)} a run: the median of ${runs}, ` +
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
