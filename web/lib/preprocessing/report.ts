// Decides which preprocessing is used, and says how sure that is.
import { plural } from '../verdict/measures.js';
import type { Evidence, PreprocessingReport, RankedPreprocessing } from './types.js';

export interface Search {
  readonly ranked: readonly RankedPreprocessing[];
  /** The one that would be used without a search. */
  readonly initial: RankedPreprocessing;
  /** Whether the user or the model's files gave that one. */
  readonly isGiven: boolean;
  readonly pictures: number;
}

const JUDGED_BY: Record<Exclude<Evidence, 'none'>, string> = {
  accuracy: 'how often the answers are right',
  information: 'how sure and how varied the answers are',
  confidence: 'how sure the model is of what it finds',
  likeness: 'how like each picture its result is',
  'batch-norms': 'the statistics that the model kept from training',
};

export function nameOf({ preset, preprocessing }: Pick<RankedPreprocessing, 'preset' | 'preprocessing'>): string {
  const { color, mean, std } = preprocessing;
  const show = (values: readonly number[]): string => [...new Set(values.map((x) => Number(x.toFixed(2))))].join(',');
  return preset ? `"${preset}"` : `${color} with mean ${show(mean)} and std ${show(std)}`;
}

export const isBeaten = ({ standing }: Pick<RankedPreprocessing, 'standing'>): boolean =>
  standing === 'worse' || standing === 'ruinous';

function findingOn(used: RankedPreprocessing, { ranked, pictures, isGiven }: Search): string {
  if (ranked.length === 1) return 'No other fits the input.';
  if (used.evidence === 'none') return 'The samples cannot tell whether it is right.';
  const judged = `Judged on ${plural(pictures, 'picture')} by ${JUDGED_BY[used.evidence]},`;
  if (isBeaten(used)) return `${judged} ${nameOf(ranked[0]!)} is clearly better.`;
  const tied = ranked.filter((each) => each !== used && !isBeaten(each)).map(nameOf);
  if (tied.length === 0) return `${judged} it is clearly the best.`;
  if (isGiven) return `${judged} no other is clearly better.`;
  return `${judged} it ties with ${new Intl.ListFormat('en-GB').format(tied)}.`;
}

/** What was given is kept whatever the evidence. A guess gives way only to one that is clearly better. */
export function reportOn(search: Search, mayChange: boolean): PreprocessingReport {
  const { ranked, initial, isGiven, pictures } = search;
  const origin = isGiven ? 'given' : mayChange && isBeaten(initial) ? 'found' : 'guessed';
  const used = origin === 'found' ? ranked[0]! : initial;
  const beaten = ranked.filter(isBeaten).length;
  const certainty = isBeaten(used) ? 'none' : beaten === ranked.length - 1 ? 'clear' : beaten > 0 ? 'tie' : 'none';
  const how = {
    given: 'as given',
    guessed: 'as guessed from the model',
    found: `and not with ${nameOf(initial)}, which was the first guess`,
  }[origin];
  const message = `Pictures are prepared with ${nameOf(used)}, ${how}. ${findingOn(used, search)}`;
  const { preset, preprocessing, standing } = used;
  return { ...(preset && { preset }), preprocessing, standing, origin, certainty, message, samples: pictures, ranked };
}
