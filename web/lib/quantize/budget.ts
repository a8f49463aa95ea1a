// Holds the budget to the samples of the verdict, so that the two never contradict each other.
import { continuesText } from '../tasks/methods.js';
import { decibels, fraction, MEASURES, nats, percent } from '../verdict/measures.js';
import { ENOUGH_SAMPLES, type Findings } from '../verdict/reasons.js';
import { trialsToShow } from '../verdict/statistics.js';
import { measureOf } from '../verdict/tally.js';
import type { Reason } from '../verdict/types.js';
import { tellSamples } from '../verdict/verdict.js';
import type { Measure, Task } from '../types/index.js';
import type { Budget, BudgetReport, QuantizeMode } from './types.js';

const FEWEST_FOR_INT4 = 2;

const isAgreement = (measure: Measure): boolean => measure === 'top-class' || measure === 'next-token';

/** The limit that is in the task's own measure. */
function limitIn(task: Task, { score, agreement }: Budget): number | undefined {
  return score ?? (isAgreement(measureOf(task)) ? agreement : undefined);
}

/** How many samples the verdict needs, to say whether this budget is met. */
export function samplesNeededFor(task: Task, mode: QuantizeMode, budget: Budget = {}): number {
  // One text has many tokens.
  if (continuesText(task)) return 1;
  const limit = limitIn(task, budget);
  // Int4 fits its own samples so closely that a few others tell more.
  if (mode === 'int4' && limit === undefined && task.kind !== 'stream') return FEWEST_FOR_INT4;
  const needed = limit === undefined || MEASURES[measureOf(task)].scale !== 'share' ? 0 : trialsToShow(limit);
  return Math.max(needed === Infinity ? 0 : needed, ENOUGH_SAMPLES);
}

function whyNotShown(share: number, trials: number, noun: string): string | undefined {
  const needed = trialsToShow(share);
  if (needed === Infinity) return 'No number of samples can show that a model never differs.';
  return trials < needed ? `It takes at least ${needed} ${noun} to show ${percent(share)}.` : undefined;
}

const withMiss = (report: BudgetReport, message: string): BudgetReport => ({ ...report, met: false, message });

/** The search judged on samples that also chose the layers. This judges again, on those of the verdict. */
function remeasured(searched: BudgetReport, own: Budget, findings: Findings, heldOut: boolean): BudgetReport {
  const { tally } = findings;
  const limit = limitIn(tally.task, own)!;
  const { show, tell, scale } = MEASURES[tally.measure];
  const { value = 0, interval = [0, 0] } = tally.estimate() ?? {};
  const { metric, ...limits } = searched.target;
  const { metric: searchedScore, ...figures } = searched.measured;
  const isScore = own.score !== undefined;
  const agreement = isAgreement(tally.measure) ? value : figures.agreement;
  const measured = { ...figures, agreement, ...(isScore ? { score: value } : { metric: searchedScore }) };
  const target = { ...limits, ...(isScore ? { score: limit } : { metric }) };
  const report = { ...searched, target, measured, samples: tally.samples, heldOut };

  const others = [
    ['at the outputs', measured.decibels, target.decibels, decibels],
    ['at the last layers', measured.headDecibels, target.headDecibels, decibels],
    ['agreement', isScore ? agreement : undefined, target.agreement, percent],
    ['in your own measure', searchedScore, isScore ? undefined : metric, fraction],
  ] as const;
  const missed = others.flatMap(([what, kept, asked, shown]) =>
    kept! < asked! ? ` It keeps only ${shown(kept!)} ${what}, where the budget asks for ${shown(asked!)}.` : [],
  );
  const facts = `on ${tellSamples(findings, heldOut)} the model ${tell(value)}, and the budget asks for ${show(limit)}.`;
  if (tally.weight === 0) return withMiss(report, 'The budget cannot be shown to be met: there is nothing to compare.');
  if (value < limit || missed.length > 0 || searched.ruined) {
    return withMiss(report, `The budget is not met: ${facts}${missed.join('')}`);
  }
  const noun =
    { 'matched-boxes': 'boxes', 'frame-decisions': 'frames', 'next-token': 'tokens', 'matched-words': 'words' }[
      tally.measure as string
    ] ?? 'samples';
  const isSure = tally.samples >= ENOUGH_SAMPLES || (tally.samples > 1 && interval[0] >= limit);
  const doubt =
    scale === 'share' ? whyNotShown(limit, tally.weight, noun) : isSure ? undefined : 'Give more samples to show it.';
  if (doubt) return withMiss(report, `The budget cannot be shown to be met: ${facts} ${doubt}`);
  return { ...report, met: true, message: `The budget is met: ${facts}` };
}

function checked(searched: BudgetReport, own: Budget, findings: Findings, heldOut: boolean): BudgetReport {
  const { tally } = findings;
  if (tally.samples > 0 && limitIn(tally.task, own) !== undefined) return remeasured(searched, own, findings, heldOut);
  if (!searched.met) return searched;
  // A mask's agreement counts pixels, of which there are plenty.
  const trials = tally.task.kind === 'segment' ? Number.MAX_VALUE : searched.samples;
  const doubt = own.agreement === undefined ? undefined : whyNotShown(own.agreement, trials, 'validation samples');
  if (doubt) return withMiss(searched, `The budget cannot be shown to be met. ${doubt}`);
  const high = tally.measure === 'decibels' ? tally.estimate()?.interval[1] : undefined;
  if (!(high! < own.decibels!)) return searched;
  const kept = `on ${tellSamples(findings, heldOut)} the outputs keep ${decibels(tally.estimate()!.value)}`;
  return withMiss(searched, `The budget is not met: ${kept}, and the budget asks for ${decibels(own.decibels!)}.`);
}

/** The search measured a language model on little text, so the verdict's divergence decides. */
function withDivergence(report: BudgetReport, isDefault: boolean, findings: Findings, heldOut: boolean): BudgetReport {
  const { divergence: limit, ...others } = report.target;
  const divergence = findings.tally.divergence()?.value;
  if (limit === undefined || divergence === undefined) return report;
  const judged = { ...report, measured: { ...report.measured, divergence } };
  const met = divergence <= limit;
  const hasOthers = Object.values(others).some((other) => other !== undefined);
  if (met && hasOthers) return judged;
  const message =
    `The budget is ${met ? 'met' : 'not met'}: on ${tellSamples(findings, heldOut)} the divergence is ` +
    `${nats(divergence)}, and the ${isDefault ? 'default ' : ''}budget allows ${limit}.`;
  return { ...judged, met, ruined: report.ruined && !met, message, samples: findings.tally.samples, heldOut };
}

/** A missed budget keeps the verdict from being good, and a bad verdict keeps the budget from being met. */
export function reconcile(
  searched: BudgetReport,
  own: Budget = {},
  { findings, reasons, heldOut }: { findings: Findings; reasons: readonly Reason[]; heldOut: boolean },
): { budget: BudgetReport; reasons: Reason[] } {
  const isOwn = Object.values(own).some((limit) => limit !== undefined);
  const budget = withDivergence(checked(searched, own, findings, heldOut), !isOwn, findings, heldOut);
  if (!budget.met) {
    // The task's own measure knows better than decibels whether a model is ruined.
    const isJudged = findings.tally.weight > 0 && findings.tally.measure !== 'decibels';
    const advice = ' Let more layers stay in float, use a mode with more bits, or give more samples.';
    const grade = budget.ruined && !isJudged ? 'bad' : 'check';
    return { budget, reasons: [...reasons, { code: 'budget-missed', message: budget.message + advice, grade }] };
  }
  // Whoever sets a low budget has accepted what follows from it.
  const accepted = reasons.map((reason): Reason => {
    return isOwn && ['answers-differ', 'odds-differ'].includes(reason.code) ? { ...reason, grade: 'check' } : reason;
  });
  const grave = accepted.find(({ grade }) => grade === 'bad');
  return {
    budget: grave ? withMiss(budget, `The budget's figures were reached, but do not count. ${grave.message}`) : budget,
    reasons: accepted,
  };
}
