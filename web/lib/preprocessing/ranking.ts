// Orders candidates by their evidence, and tells a real lead from chance.
import { standardError, sum } from '../verdict/statistics.js';
import type { Candidate } from './candidates.js';
import type { Scores, Witness } from './evidence.js';
import type { RankedPreprocessing } from './types.js';

export interface Entrant extends Candidate {
  readonly witness: Witness;
  /** Set if the model's weights speak against it. */
  isContradicted?: boolean;
  /** Set once it is out of the running: its standing, and its share of the best score then. */
  left?: { readonly standing: RankedPreprocessing['standing']; readonly share: number };
}

/** A lead of so many standard errors is no chance. */
const CLEAR = 2;
/** Leaving early takes more, since there are fewer samples and several occasions. */
const DECISIVE = 3;
/** A candidate with less than this share of the best score is ruinous. */
const RUINOUS = 0.65;
/** What is left of a contradicted candidate's score. Only a far better one makes up for it. */
const CONTRADICTED = 0.25;
/** With this share of the best score, a model has made something of its input. */
const LIVELY = 0.15;

const meanOf = ({ each }: Scores): number => sum(each) / each.length;

/** How far `a` is ahead of `b` on the same pictures, in standard errors. */
function leadOf(a: Scores, b: Scores): number {
  if (a.each.length < 2) return 0;
  const differences = a.each.map((score, i) => ({ value: score - b.each[i]!, weight: 1 }));
  return (meanOf(a) - meanOf(b)) / (standardError(differences) + Number.MIN_VALUE);
}

function beats(a: Scores, b: Scores, errors: number): boolean {
  return leadOf(a, b) >= errors && meanOf(b) < meanOf(a) * (1 - a.margin);
}

interface Placing {
  readonly entrant: Entrant;
  /** Its kinds of evidence that tell anything. The first gives the score. */
  readonly kinds: readonly Scores[];
}

const scoreOf = ({ kinds }: Placing): number => meanOf(kinds[0]!);

const scaled = (scores: Scores, factor: number): Scores => ({ ...scores, each: scores.each.map((x) => x * factor) });

/** Whether it leaves pixels about as large as bytes, and does not bring them down to about 1. */
const isLarge = ({ preprocessing }: Entrant): boolean => preprocessing.std[0]! < 8;

/**
 * To a model that takes large values, small ones are a blank picture. So one that makes anything of small values
 * takes those, however sure it seems of large ones.
 */
function takesSmallValues(running: readonly Entrant[], scores: readonly Scores[]): boolean {
  const bestOf = (large: boolean): number =>
    Math.max(0, ...scores.filter((_, i) => isLarge(running[i]!) === large).map(meanOf));
  return scores[0]!.isFooledByScale === true && bestOf(false) >= Math.max(2 * scores[0]!.least, LIVELY * bestOf(true));
}

/** Those still running, best first. Empty if nothing tells them apart. */
function placingsOf(entrants: readonly Entrant[]): Placing[] {
  const running = entrants.filter(({ left }) => !left);
  const all = running.map(({ witness }) => witness.scores());
  const byKind = (all[0] ?? []).map((_, kind) => all.map((kinds) => kinds[kind]!));
  const telling = byKind.filter((scores) => scores.some((each) => meanOf(each) >= each.least));
  const weighed = telling.map((scores) => {
    const isSmall = takesSmallValues(running, scores);
    return scores.map((each, i) => {
      if (isSmall && isLarge(running[i]!)) return scaled(each, 0);
      return running[i]!.isContradicted && each.evidence !== 'accuracy' ? scaled(each, CONTRADICTED) : each;
    });
  });
  const placings = running.map((entrant, i) => ({ entrant, kinds: weighed.map((scores) => scores[i]!) }));
  return telling.length === 0 ? [] : placings.sort((a, b) => scoreOf(b) - scoreOf(a));
}

function standingOf(placing: Placing, best: Placing, errors: number): RankedPreprocessing['standing'] {
  if (placing === best) return 'best';
  const isContradicted = placing.entrant.isContradicted && !best.entrant.isContradicted;
  // The weights alone are too weak a sign to call anything ruinous.
  const limit = scoreOf(best) * RUINOUS * (isContradicted ? CONTRADICTED / 2 : 1);
  if (beats(best.kinds[0]!, placing.kinds[0]!, errors) && scoreOf(placing) < limit) return 'ruinous';
  return isContradicted || best.kinds.some((kind, i) => beats(kind, placing.kinds[i]!, errors)) ? 'worse' : 'tied';
}

/**
 * Spares further runs of the candidates that cannot win. With a `favourite`, the question is only whether any beats
 * that one, so those that trail it leave too.
 */
export function thinOut(entrants: readonly Entrant[], favourite?: Entrant): void {
  const placings = placingsOf(entrants);
  const best = placings[0]!;
  const favoured = placings.find(({ entrant }) => entrant === favourite);
  for (const placing of placings.slice(1)) {
    const trails = favoured && placing !== favoured && leadOf(favoured.kinds[0]!, placing.kinds[0]!) >= 1;
    // A few pictures may hold nothing to find, and then large values seem to do better than they will.
    const isHasty = best.kinds[0]!.isFooledByScale && isLarge(best.entrant) && best.kinds[0]!.each.length < 16;
    if (isHasty && !trails) continue;
    if (!trails && standingOf(placing, best, DECISIVE) !== 'ruinous') continue;
    placing.entrant.left = { standing: standingOf(placing, best, CLEAR), share: scoreOf(placing) / scoreOf(best) };
  }
}

/** Undefined if nothing tells the candidates apart. */
export function rank(entrants: readonly Entrant[]): RankedPreprocessing[] | undefined {
  const placings = placingsOf(entrants);
  const [best] = placings;
  if (!best) return undefined;
  const ranked = entrants.map((entrant): RankedPreprocessing => {
    const { preset, preprocessing, left } = entrant;
    const placing = placings.find((each) => each.entrant === entrant)!;
    return {
      ...(preset && { preset }),
      preprocessing,
      score: left ? left.share * scoreOf(best) : scoreOf(placing),
      evidence: best.kinds[0]!.evidence,
      standing: left?.standing ?? standingOf(placing, best, CLEAR),
    };
  });
  return ranked.sort((a, b) => Number(b.standing === 'best') - Number(a.standing === 'best') || b.score - a.score);
}
