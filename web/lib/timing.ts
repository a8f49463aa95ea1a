// How long a run takes. The command, the page and the verdict all measure it here.
import { aCount, aFunction, type Check, checkOptions, isListOf, isSize, taskChecks } from './options.js';
import { fail } from './errors.js';
import { Pacer } from './pacer.js';
import { isNode } from './platform.js';
import type { TaskOptions } from './types/index.js';

export interface TimingOptions extends TaskOptions {
  /** The least time to spend on measuring. 1000 by default. */
  readonly milliseconds?: number;
  /** The fewest turns that each job gets. 3 by default. */
  readonly turns?: number;
  /** The milliseconds before that, in which the engine compiles hot code again. A quarter as many by default. */
  readonly warmUp?: number;
}

/** The milliseconds of one run, over all turns. The median is the figure to show, unless the turns are few. */
export interface Timing {
  readonly median: number;
  readonly min: number;
  readonly p90: number;
  readonly turns: number;
}

type Job = () => unknown;

/** A browser's clock is coarse, so a turn there repeats a short run for this long. */
const TURN_MILLISECONDS = isNode ? 0 : 20;

const aTime: Check = ['a whole number of milliseconds', isSize];

async function timeTurn(job: Job): Promise<number> {
  const start = performance.now();
  let runs = 0;
  do {
    await job();
    runs++;
  } while (performance.now() - start < TURN_MILLISECONDS);
  return (performance.now() - start) / runs;
}

function timingOf(times: number[]): Timing {
  times.sort((a, b) => a - b);
  const at = (share: number): number => times[Math.floor(share * (times.length - 1))]!;
  return { median: at(0.5), min: at(0), p90: at(0.9), turns: times.length };
}

/** Times jobs such as `() => session.run(feeds)`. They take turns, so that whatever else runs slows all alike. */
export async function timeInTurns<const Jobs extends readonly Job[]>(
  jobs: Jobs,
  options: TimingOptions = {},
): Promise<{ -readonly [Index in keyof Jobs]: Timing }> {
  if (!isListOf(jobs, (job): job is Job => aFunction[1](job)))
    fail('invalid-argument', 'jobs must be an array of functions');
  checkOptions('timeInTurns', options, { milliseconds: aTime, turns: aCount, warmUp: aTime, ...taskChecks });
  const { milliseconds = 1000, turns = 3, warmUp = milliseconds / 4 } = options;
  const pacer = new Pacer(options);
  const takeTurns = async (step: string, fewest: number, least: number): Promise<number[][]> => {
    const times = jobs.map((): number[] => []);
    const end = performance.now() + least;
    for (let done = 0; done < fewest || performance.now() < end; done++) {
      for (const [i, job] of jobs.entries()) times[i]!.push(await timeTurn(job));
      await pacer.report({ step, done: done + 1 });
    }
    return times;
  };
  await takeTurns('warming up', 1, warmUp);
  return (await takeTurns('timing', turns, milliseconds)).map(timingOf) as { [Index in keyof Jobs]: Timing };
}
