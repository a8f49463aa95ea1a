// The package's verdict and its figures. Shown on the page and in the saved report.
import type { Change, Grade, Reason, Verdict } from 'netfold';
import type { ComponentChildren, VNode } from 'preact';
import * as format from '../format.js';
import { bitsOf, countLayers, MEASURES } from '../measures.js';
import type { Variant } from '../state/store.js';
import { Bar, Note, ToneIcon } from '../ui/blocks.js';
import { atSizes } from './folding.js';

export const TONES = { good: 'good', check: 'warn', bad: 'bad' } as const;
export const GRADES: Record<Grade, string> = {
  good: 'Good to use',
  check: 'Check it before you use it',
  bad: 'Do not use it yet',
};

interface PairProps {
  name: string;
  change: Change;
  full?: number;
  show: (value: number) => string;
}

function Pair({ name, change: { before, after }, full = Math.max(before, after), show }: PairProps): VNode {
  return (
    <div class="pair">
      {[before, after].map((value, i) => (
        <div key={i}>
          <span class="muted">{i === 0 ? 'Original' : name}</span>
          <Bar share={value / full} series={i === 0 ? 'before' : 'after'} />
          <span class="number">{show(value)}</span>
        </div>
      ))}
    </div>
  );
}

function Figure({ title, value, children }: { title: string; value?: string; children: ComponentChildren }): VNode {
  return (
    <div class="figure" role="group" aria-label={title}>
      <h3>{title}</h3>
      <p class="figure-value">{format.capital(value ?? 'not measured')}</p>
      {children}
    </div>
  );
}

function SizeFigure({ verdict: { size, memory }, name }: { verdict: Verdict; name: string }): VNode {
  return (
    <Figure title="Size" value={size && format.gain(size, 'smaller', 'larger', 'about the same')}>
      {size && <Pair name={name} change={size} show={format.bytes} />}
      <small>
        The .nfm file that your users download.
        {memory && ` Running it takes ${format.bytes(memory.after)} of memory, against ${format.bytes(memory.before)}.`}
      </small>
    </Figure>
  );
}

function SpeedFigure({ variant: { report, info }, name }: { variant: Variant; name: string }): VNode {
  const { speed } = report.verdict;
  return (
    <Figure title="Speed" value={speed && format.gain(speed, 'faster', 'slower', 'about as fast')}>
      {speed && <Pair name={name} change={speed} show={format.milliseconds} />}
      {speed && <small>One run here, on 1 thread {atSizes(info, speed.shapes)}</small>}
    </Figure>
  );
}

function AgreementFigure({ verdict, name }: { verdict: Verdict; name: string }): VNode {
  const { measure, value, accuracy, samples, heldOut, tokens } = verdict;
  const { title, say, exactly, caveat, likeness } = MEASURES[measure];
  const isGenerated = verdict.reasons.some(({ code }) => code === 'generated-inputs');
  const noun = isGenerated ? 'generated input' : measure === 'frame-decisions' ? 'frame' : 'sample';
  if (value === undefined) {
    return (
      <Figure title="Agreement">
        <small>That needs examples to which the model gives an answer.</small>
      </Figure>
    );
  }
  return (
    <Figure title="Agreement" value={say(value)}>
      {accuracy ? (
        <Pair name={name} change={accuracy} full={1} show={format.percent} />
      ) : (
        <Bar share={likeness(value)} />
      )}
      <small>
        {accuracy && `Bars: accuracy on ${format.plural(accuracy.samples, 'labelled example')}. `}
        {title}, on {tokens === undefined ? format.plural(samples, noun) : format.plural(tokens, 'token')}
        {heldOut && ' that took no part in making it'}
        {exactly && value !== Infinity && `: ${exactly(value)}`}. {caveat}
      </small>
    </Figure>
  );
}

function Answers({ verdict: { answers }, name }: { verdict: Verdict; name: string }): VNode | null {
  if (!answers) return null;
  return (
    <div class="table written">
      <table>
        <caption class="muted">Both models' answers. Once one word differs, the rest does too.</caption>
        <thead>
          <tr>
            {['Prompt', 'Original', name].map((title) => (
              <th key={title} scope="col">
                {title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {answers.map(({ prompt, before, after }, i) => (
            <tr key={i}>
              <td class="muted">{prompt}</td>
              <td>{before}</td>
              <td>{after}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

interface VerdictProps {
  variant: Variant;
  action?: ComponentChildren;
  /** An outdated verdict loses its colour. */
  isOutdated?: boolean;
  /** No example is named. */
  isShared?: boolean;
}

/** The package shows why labels do not match by naming a file. */
const withoutNames = ({ code, message }: Reason): string =>
  code === 'unmatched-labels' ? 'Not every example got a label.' : message;

export function VerdictView({ variant, action, isOutdated, isShared }: VerdictProps): VNode {
  const { verdict, mode, choice, layers } = variant.report;
  const sparesLayers = layers.some(({ reason }) => reason === 'budget');
  const name = bitsOf(mode);
  const tone = isOutdated ? 'plain' : TONES[verdict.grade];
  return (
    <>
      <div class={`verdict ${tone}`}>
        <ToneIcon tone={tone} size={28} />
        <div class="verdict-text" role="status" aria-label="Verdict">
          <strong>
            {isOutdated && 'With the earlier settings: '}
            {GRADES[verdict.grade]}
          </strong>
          <p>{verdict.gains}</p>
          <p>{verdict.summary}</p>
        </div>
        {action}
      </div>
      {verdict.reasons.map((reason) => (
        <Note key={reason.code} tone={reason.grade === 'good' ? 'plain' : TONES[reason.grade]}>
          {format.sentence(isShared ? withoutNames(reason) : reason.message)}
        </Note>
      ))}
      <div class="figures">
        <SizeFigure verdict={verdict} name={name} />
        <SpeedFigure variant={variant} name={name} />
        <AgreementFigure verdict={verdict} name={name} />
      </div>
      <Answers verdict={verdict} name={name} />
      <p class="muted">
        {choice} It has {countLayers(verdict)}.
        {sparesLayers && ' Some keep more precision to meet the budget, and a lower one would gain speed or size.'}
      </p>
    </>
  );
}
