import type { SampleComparison } from 'netfold';
import type { VNode } from 'preact';
import { Answers } from '../answers/answers.js';
import * as format from '../format.js';
import { MEASURES, sayInFull } from '../measures.js';
import { exampleOf } from '../recipe.js';
import type { Variant } from '../state/store.js';
import { chosenSubject, run, trialOfVariant } from '../state/test.js';
import { useOutcome } from '../ui/hooks.js';
import type { Subject } from '../work/types.js';

const SHOWN = 4;

interface Changed {
  readonly subject: Subject;
  /** The moment in a recording. */
  readonly time?: number;
}

/** A recording is shown once, however many of its windows changed. */
function changedOf({ recipe, comparison }: Variant): Changed[] {
  const subjectOf = ({ name = '', text }: SampleComparison): Subject | undefined =>
    text === undefined ? exampleOf(recipe, name) : { name, media: { text } };
  const all = (comparison?.mostChanged ?? []).flatMap((sample) => {
    const subject = subjectOf(sample);
    return subject ? [{ subject, time: sample.time }] : [];
  });
  return all.filter((each, i) => all.findIndex(({ subject }) => subject === each.subject) === i).slice(0, SHOWN);
}

function Change({ subject, time, variant }: Changed & { variant: Variant }): VNode {
  const { value, problem } = useOutcome(async () => run(await trialOfVariant(variant), subject), []);
  const { score } = value ?? {};
  return (
    <li class="stack">
      <p>
        <a href="#test" onClick={() => (chosenSubject.value = subject)}>
          {format.sampleName(subject.name)}
        </a>
        {score && score.measure !== 'top-class' && <span class="muted">{sayInFull(score.measure, score.value)}</span>}
        {time !== undefined && <span class="muted">most at {format.number(time)} s</span>}
      </p>
      {value ? <Answers run={value} isSmall start={time} /> : <p class="muted">{problem ?? 'Running…'}</p>}
    </li>
  );
}

export function MostChanged({ variant }: { variant: Variant }): VNode {
  return (
    <>
      <p class="muted">
        The examples on which the two models differ most. Pick a name to see it larger, under Test.{' '}
        {MEASURES[variant.report.verdict.measure].caveat}
      </p>
      <ul class={`changed ${variant.info.task.kind}`} key={variant.saved.id}>
        {changedOf(variant).map((changed) => (
          <Change key={changed.subject.name} {...changed} variant={variant} />
        ))}
      </ul>
    </>
  );
}
