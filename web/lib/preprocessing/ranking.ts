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
const CONTRADICTED = 0.4;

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
  readonly score: number;
  /** Its kinds of evidence that tell anything. The first gives the score. */
  readonly kinds: readonly Scores[];
}

/** Those still running, best first. Empty if nothing tells them apart. */
function placingsOf(entrants: readonly Entrant[]): Placing[] {
  const running = entrants.filter(({ left }) => !left);
  const all = running.map(({ witness }) => witness.scores());
  const tells = ({ least }: Scores, kind: number): boolean => all.some((kinds) => meanOf(kinds[kind]!) >= least);
  const placings = running.flatMap((entrant, i) => {
    const kinds = all[i]!.filter(tells);
    const weight = entrant.isContradicted && kinds[0]?.evidence !== 'accuracy' ? CONTRADICTED : 1;
    return kinds[0] ? { entrant, kinds, score: meanOf(kinds[0]) * weight } : [];
  });
  return placings.sort((a, b) => b.score - a.score);
}

function standingOf(placing: Placing, best: Placing, errors: number): RankedPreprocessing['standing'] {
  if (placing === best) return 'best';
  const [ahead, behind] = [best.kinds[0]!, placing.kinds[0]!];
  if (beats(ahead, behind, errors) && meanOf(behind) < meanOf(ahead) * RUINOUS) return 'ruinous';
  const isContradicted = placing.entrant.isContradicted && !best.entrant.isContradicted;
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
    if (!trails && standingOf(placing, best, DECISIVE) !== 'ruinous') continue;
    placing.entrant.left = { standing: standingOf(placing, best, CLEAR), share: placing.score / best.score };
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
      score: left ? left.share * best.score : placing.score,
      evidence: best.kinds[0]!.evidence,
      standing: left?.standing ?? standingOf(placing, best, CLEAR),
    };
  });
  return ranked.sort((a, b) => Number(b.standing === 'best') - Number(a.standing === 'best') || b.score - a.score);
}
