import type { ClassScore } from 'netfold';
import type { VNode } from 'preact';
import * as format from '../format.js';
import { Bar } from '../ui/blocks.js';

export function Classes({ classes, series }: { classes: readonly ClassScore[]; series: 'before' | 'after' }): VNode {
  return (
    <ol class="classes">
      {classes.map((each) => (
        <li key={each.index}>
          <span>{format.className(each)}</span>
          <span class="number">{format.percent(each.score)}</span>
          <Bar share={each.score} series={series} />
        </li>
      ))}
    </ol>
  );
}
