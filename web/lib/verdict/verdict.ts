// The one judgement of a new model, which the API, the command and the page all show.
import type { Model } from '../types/index.js';
import { fidelityOf, MEASURES, MOST_DECIBELS, percent, plural } from './measures.js';
import type { Findings } from './reasons.js';
import type { Costs } from './side-by-side.js';
import type { Change, Grade, Reason, Verdict } from './types.js';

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
  if (isGenerated || heldOut === undefined) return plural(tally.samples, noun);
  return heldOut ? plural(tally.samples, `held-out ${noun}`) : `${plural(tally.samples, noun)} that also shaped it`;
}

function tellLikeness(findings: Findings, heldOut: boolean | undefined): string {
  const { tally } = findings;
  const measured = tally.estimate();
  if (tally.samples === 0) return "Its answers were not compared with the original's.";
  const on = `On ${tellSamples(findings, heldOut)},`;
  if (!measured) return `${on} neither model gives anything to compare.`;
  if (measured.value >= MOST_DECIBELS) return `${on} it gives the original's outputs.`;
  const { show, tell } = MEASURES[tally.measure];
  const [low, high] = measured.interval.map(show);
  const interval = low === high ? '' : ` (on other such data, probably ${low} to ${high})`;
  const neighbours = tally.neighbours();
  const kept = neighbours === undefined ? '' : ` It keeps ${percent(neighbours)} of each one's nearest neighbours.`;
  return `${on} it ${tell(measured.value)}${interval}.${kept}`;
}

export function verdictOn(
  model: Model,
  findings: Findings,
  { reasons, costs, heldOut }: { reasons: readonly Reason[]; costs: Costs; heldOut?: boolean },
): Verdict {
  const { tally } = findings;
  const sorted = GRAVEST_FIRST.flatMap((grade) => reasons.filter((reason) => reason.grade === grade));
  const measured = tally.estimate();
  const [neighbours, accuracy] = [tally.neighbours(), tally.accuracy()];
  return {
    grade: sorted[0]?.grade ?? 'good',
    summary: tellLikeness(findings, heldOut),
    gains: tellGains(costs),
    reasons: sorted,
    measure: tally.measure,
    ...(measured && { ...measured, fidelity: fidelityOf(tally.measure, measured) }),
    samples: tally.samples,
    ...(heldOut !== undefined && { heldOut }),
    ...(neighbours !== undefined && { neighbours }),
    ...(accuracy && { accuracy }),
    ...costs,
    layers: layersOf(model),
  };
}
