// Runs the candidates side by side on a few pictures, until one is left or the pictures run out.
import { guessPreprocessing } from '../data/preprocessing.js';
import type { Samples } from '../data/samples.js';
import type { Pacer } from '../pacer.js';
import type { Model, Progress, Session } from '../types/index.js';
import { type Candidate, candidatesFor, statesNormalization } from './candidates.js';
import { type Shown, witnessFor } from './evidence.js';
import { type Entrant, rank, thinOut } from './ranking.js';
import type { Search } from './report.js';
import { show } from './shown.js';
import { markContradicted, witnessOfBatchNorms } from './trained.js';

export interface Setting {
  /** Optimized, so that it runs fast. */
  readonly model: Model;
  /** As the user gave it, perhaps with its batch norms. */
  readonly loaded: Model;
  readonly samples: Samples;
  readonly pacer: Pacer<Progress>;
}

const PICTURES = 32;
const BATCH = 4;
/** After every so many pictures, hopeless candidates leave. */
const ROUND = 8;

function entrantsOf({ model, loaded }: Setting, candidates: readonly Candidate[]): Entrant[] {
  return candidates.flatMap((candidate) => {
    const { width, height } = candidate.preprocessing;
    const witness = witnessFor(model, width, height) ?? witnessOfBatchNorms(loaded);
    return witness && candidates.length > 1 ? { ...candidate, witness } : [];
  });
}

/** Gives the number of pictures that it took. */
async function race(setting: Setting, entrants: Entrant[], count: number, favourite?: Entrant): Promise<number> {
  const { model, samples, pacer } = setting;
  const running = (): Entrant[] => entrants.filter(({ left }) => !left);
  const total = Math.min(count, samples.count ?? count);
  let session: Session | undefined;
  let batch: Shown[][] = [];
  let done = 0;
  const addBatch = async (): Promise<void> => {
    if (done === batch.length) markContradicted(model, entrants, batch);
    for (const [i, { witness }] of running().entries()) {
      await witness.add(batch.map((shown) => shown[i]!));
      await pacer.report({ step: 'preprocessing', done, total: Math.max(total, done) });
    }
    batch = [];
  };
  try {
    for await (const picture of pacer.follow(samples.pictures(count))) {
      done++;
      if (entrants.length === 0) break;
      session ??= await model.createSession();
      const preprocessings = running().map(({ preprocessing }) => preprocessing);
      if (batch.push(show(model, session, picture, preprocessings)) === BATCH) await addBatch();
      if (done % ROUND === 0) thinOut(entrants, favourite);
      if (running().length === 1) break;
    }
    if (batch.length > 0) await addBatch();
  } finally {
    session?.dispose();
  }
  return done;
}

/**
 * Undefined if the samples hold no pictures for the model. Unless it `ranksAll`, it asks of a preprocessing that was
 * given only whether another beats it, which takes fewer runs.
 */
export async function search(
  setting: Setting,
  { count = PICTURES, ranksAll }: { count?: number; ranksAll: boolean },
): Promise<Search | undefined> {
  const { info, options } = setting.samples.feeder;
  const choice = [options.preprocessing].flat()[0];
  const used = guessPreprocessing(info, choice);
  if (used?.kind !== 'image') return undefined;
  const isGiven = statesNormalization(choice) || info.preprocessing !== undefined;
  const candidates = candidatesFor(setting.model, used, choice);
  const entrants = entrantsOf(setting, candidates);
  const pictures = await race(setting, entrants, count, isGiven && !ranksAll ? entrants[0] : undefined);
  if (pictures === 0) return undefined;

  const ranked =
    rank(entrants) ??
    candidates.map((each, i) => ({ ...each, score: 0, evidence: 'none', standing: i > 0 ? 'tied' : 'best' }) as const);
  return { ranked, initial: ranked.find(({ preprocessing }) => preprocessing === used)!, isGiven, pictures };
}
