// Gives a model that was just quantized its verdict.
import { generateFeeds } from '../data/generate.js';
import { NetfoldError } from '../errors.js';
import type { PreprocessingReport } from '../preprocessing/types.js';
import { continuesText } from '../tasks/methods.js';
import type { Model } from '../types/index.js';
import { answersOf } from '../verdict/answers.js';
import { type Findings, reasonsFor } from '../verdict/reasons.js';
import { type Costs, openBoth } from '../verdict/side-by-side.js';
import { Tally } from '../verdict/tally.js';
import { verdictOn } from '../verdict/verdict.js';
import { reconcile } from './budget.js';
import type { Job } from './quantizer.js';
import type { TestSet } from './test-set.js';
import type { LintFinding, QuantizationReport } from './types.js';

/** More would hardly sharpen a language model's verdict, and each costs a run of both models. */
const MOST_TOKENS = 4096;

async function runOn({ model, samples, pacer }: Job, quantized: Model, tests: TestSet, tally: Tally): Promise<Costs> {
  const both = await openBoth(model, quantized, {
    ...model,
    preprocessing: samples?.preprocessing ?? model.preprocessing,
  });
  try {
    const all = tests.samples();
    for (const [done, { sample, isScored }] of all.entries()) {
      const outcome = await both.run(sample);
      if (isScored) tally.add(sample, outcome);
      await pacer.report({ step: 'finish', part: 'verdict', done: done + 1, total: all.length });
      if (continuesText(model.task) && tally.weight >= MOST_TOKENS) break;
    }
    return await both.costs(samples ? undefined : () => generateFeeds(model));
  } finally {
    both.dispose();
  }
}

export async function judge(
  job: Job,
  quantized: Model,
  { budget, lint }: Pick<QuantizationReport, 'budget' | 'lint'>,
  { tests, preprocessing }: { tests: TestSet; preprocessing?: PreprocessingReport },
): Promise<Pick<QuantizationReport, 'verdict' | 'budget' | 'lint'>> {
  const { model, samples, options } = job;
  const tally = new Tally(model.task);
  let notMeasured = lint.find(({ check }) => check === 'not-measured')?.message;
  let costs: Costs = {};
  try {
    // What was too large to be measured may be too large to be held twice more.
    if (notMeasured === undefined) costs = await runOn(job, quantized, tests, tally);
  } catch (error) {
    // The model is there, and is not lost over a verdict.
    if (!(error instanceof NetfoldError) || error.code !== 'out-of-memory') throw error;
    notMeasured = 'there is too little memory to run both models, so their answers were not compared';
  }

  const findings: Findings = {
    ...{ original: model, labels: quantized.labels, tally, samples, preprocessing, notMeasured },
    isUnchanged: lint.some(({ check }) => check === 'nothing-to-quantize'),
    isGenerated: !samples,
  };
  const heldOut = tests.isHeldOut;
  const first = reasonsFor(findings);
  const settled = budget && reconcile(budget, options.budget, { findings, reasons: first, heldOut });
  const answers = await answersOf([model, quantized], model, tally.prompts, options.signal);
  const verdict = verdictOn(quantized, findings, { reasons: settled?.reasons ?? first, costs, heldOut, answers });
  const alike = verdict.reasons.flatMap(({ code, message }): LintFinding[] =>
    code === 'alike-samples' ? [{ check: 'uniform-samples', message, sources: [], mended: false }] : [],
  );
  return { verdict, lint: [...lint, ...alike], ...(settled && { budget: settled.budget }) };
}
