// How each candidate preprocessing did on the examples. Shown on the page and in the saved report.
import type { RankedPreprocessing } from 'netfold';
import type { VNode } from 'preact';
import * as format from '../format.js';
import { Row, Table } from '../ui/blocks.js';
import type { Evidence } from '../work/types.js';

const SCORES: Record<RankedPreprocessing['evidence'], string> = {
  accuracy: 'how often and how surely the model is right',
  information: 'how sure and how varied its answers are',
  confidence: 'how sure it is of what it finds',
  likeness: 'how like the input its picture is',
  'batch-norms': 'how well the pictures fit statistics that it kept from training',
  none: 'nothing that tells them apart',
};

const STANDINGS: Record<RankedPreprocessing['standing'], string> = {
  best: 'Best',
  tied: 'As good',
  worse: 'Worse',
  ruinous: 'Far worse',
};

function nameOf({ preset, preprocessing: { color, resize, mean, std } }: RankedPreprocessing): VNode {
  const [low, high] = [0, 255].map((pixel) => format.number(Number(((pixel - mean[0]!) / std[0]!).toPrecision(3))));
  return (
    <>
      {preset ?? 'own'} <span class="muted">{`${color.toUpperCase()}, ${low} to ${high}, ${resize}`}</span>
    </>
  );
}

export function EvidenceTable({ evidence: { ranked, samples } }: { evidence: Evidence }): VNode | null {
  if (ranked.length < 2 || ranked[0]!.evidence === 'none') return null;
  return (
    <>
      <Table label="Evidence for the preprocessing" columns={['Tried', '>Score', '>Outcome']}>
        {ranked.map((each, i) => (
          <Row key={i} title={nameOf(each)} values={[each.score.toFixed(2), STANDINGS[each.standing]]} />
        ))}
      </Table>
      <small>
        Each was run on up to {format.plural(samples, 'picture')}, and scored by {SCORES[ranked[0]!.evidence]}.
      </small>
    </>
  );
}
