// The one judgement of a new model, which the API, the command and the page all show.
import type { Model } from '../types/index.js';
import { fidelityOf, gradeOfDivergence, MEASURES, MOST_DECIBELS, nats, percent, plural } from './measures.js';
import type { Findings } from './reasons.js';
import type { Costs } from './side-by-side.js';
import type { Change, Estimate, Grade, Reason, Verdict } from './types.js';

const GRAVEST_FIRST: Grade[] = ['bad', 'check', 'good'];
/** A ratio nearer to 1 than this is no change worth telling of. */
const NOTICEABLE = 1.1;

const layersOf = (model: Model): Verdict['layers'] => model.totals().layers;

export function haveSamePrecisions(a: Model, b: Model): boolean {
  const precisions = (model: Model): string => Object.keys(layersOf(model)).sort().join();
  const weightBytes = (model: Model): number => model.totals().weightBytes;
  return precisions(a) === precisions(b) && weightBytes(a) <= weightBytes(b) * NOTICEABLE;
}

function tellChange({ before, after }: Change, [less, same, more]: readonly [string, string, string]): string {
  const ratio = before / after;
  if (ratio >= NOTICEABLE) return less.replace('#', ratio.toFixed(1));
  return ratio > 1 / NOTICEABLE ? same : more.replace('#', (1 / ratio).toFixed(1));
}

function tellGains({ size, memory, speed }: Costs): string {
  const parts = [
    size && tellChange(size, ['is # times smaller', 'is about as large', 'is # times larger']),
    memory &&
      tellChange(memory, ['takes # times less memory', 'takes about as much memory', 'takes # times the memory']),
    speed && tellChange(speed, ['runs # times faster here', 'runs about as fast here', 'runs # times slower here']),
  ].filter((part) => part !== undefined);
  if (parts.length === 0) return 'Its size and speed were not measured.';
  return `The new model ${new Intl.ListFormat('en-GB').format(parts)}.`;
}

export function tellSamples({ tally, isGenerated }: Findings, heldOut: boolean | undefined): string {
  const noun = isGenerated ? 'generated input' : tally.task.kind === 'stream' ? 'frame' : 'sample';
  const tokens = tally.measure === 'next-token' ? `${plural(tally.weight, 'token')} of ` : '';
  if (isGenerated || heldOut === undefined) return tokens + plural(tally.samples, noun);
  return (
    tokens +
    (heldOut ? plural(tally.samples, `held-out ${noun}`) : `${plural(tally.samples, noun)} that also shaped it`)
  );
}

function tellInterval({ interval }: Estimate, show: (value: number) => string): string {
  const [low, high] = interval.map(show);
  return low === high ? '' : ` (on other such data, probably ${low} to ${high})`;
}

function tellDivergence(divergence: Estimate | undefined): string {
  if (!divergence) return '';
  return ` Its odds for that token have a divergence of ${nats(divergence.value)} from the original's${tellInterval(divergence, nats)}.`;
}

function tellLikeness(findings: Findings, heldOut: boolean | undefined): string {
  const { tally } = findings;
  const measured = tally.estimate();
  if (tally.samples === 0) return "Its answers were not compared with the original's.";
  const on = `On ${tellSamples(findings, heldOut)},`;
  if (!measured) return `${on} neither model gives anything to compare.`;
  if (measured.value >= MOST_DECIBELS) return `${on} it gives the original's outputs.`;
  const { show, tell } = MEASURES[tally.measure];
  const neighbours = tally.neighbours();
  const kept = neighbours === undefined ? '' : ` It keeps ${percent(neighbours)} of each one's nearest neighbours.`;
  return `${on} it ${tell(measured.value)}${tellInterval(measured, show)}.${kept}${tellDivergence(tally.divergence())}`;
}

export function verdictOn(
  model: Model,
  findings: Findings,
  {
    reasons,
    costs,
    heldOut,
    answers,
  }: Pick<Verdict, 'answers'> & { reasons: readonly Reason[]; costs: Costs; heldOut?: boolean },
): Verdict {
  const { tally } = findings;
  const sorted = GRAVEST_FIRST.flatMap((grade) => reasons.filter((reason) => reason.grade === grade));
  const measured = tally.estimate();
  const [neighbours, accuracy, divergence] = [tally.neighbours(), tally.accuracy(), tally.divergence()];
  const earned = [measured && fidelityOf(tally.measure, measured), divergence && gradeOfDivergence(divergence)];
  return {
    grade: sorted[0]?.grade ?? 'good',
    summary: tellLikeness(findings, heldOut),
    gains: tellGains(costs),
    reasons: sorted,
    measure: tally.measure,
    ...(measured && { ...measured, fidelity: GRAVEST_FIRST.find((grade) => earned.includes(grade)) }),
    ...(divergence && { divergence, tokens: tally.weight }),
    ...(answers && { answers }),
    samples: tally.samples,
    ...(heldOut !== undefined && { heldOut }),
    ...(neighbours !== undefined && { neighbours }),
    ...(accuracy && { accuracy }),
    ...costs,
    layers: layersOf(model),
  };
}
