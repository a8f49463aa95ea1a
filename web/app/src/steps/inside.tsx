import type { PassInfo, Remark, Summary } from 'netfold';
import type { VNode } from 'preact';
import * as format from '../format.js';
import { GraphExplorer } from '../graph/explorer.js';
import type { Stage } from '../graph/diagram.js';
import { bitsOf } from '../measures.js';
import { pendingSettings, refold } from '../state/model.js';
import { changes, settings, variant } from '../state/store.js';
import { Row, Section, Table } from '../ui/blocks.js';
import { Checkbox, Disclosure } from '../ui/controls.js';
import { usePaged } from '../ui/paged.js';
import { Tabs } from '../ui/tabs.js';
import type { Folded } from '../work/types.js';
import { Outdated } from './outdated.js';

function Operators({ stages }: { stages: readonly Stage[] }): VNode {
  const counts = (op: string): number[] => stages.map(({ summary }) => summary.totals.operators[op] ?? 0);
  const ops = [...new Set(stages.flatMap(({ summary }) => Object.keys(summary.totals.operators)))];
  const totals = (title: string, show: (totals: Summary['totals']) => string): VNode => (
    <Row title={<strong>{title}</strong>} values={stages.map(({ summary }) => show(summary.totals))} />
  );
  return (
    <Table label="Operators" columns={['Operator', ...stages.map(({ title }) => `>${title}`)]}>
      {ops
        .sort((a, b) => counts(b)[0]! - counts(a)[0]!)
        .map((op) => (
          <Row key={op} title={op} values={counts(op).map((count) => (count > 0 ? format.count(count) : '–'))} />
        ))}
      {totals('All operators', ({ nodes }) => format.count(nodes))}
      {totals('Parameters', ({ parameters }) => format.count(parameters))}
      {totals('Weights', ({ weightBytes }) => format.bytes(weightBytes))}
    </Table>
  );
}

function Remarks({ remarks }: { remarks: readonly Remark[] }): VNode {
  const [shown, more] = usePaged(remarks, 10);
  return (
    <>
      <ul class="remarks">
        {shown.map(({ kind, message, sources }, i) => (
          <li key={i}>
            <span class={kind === 'changed' ? 'pill accent' : 'pill'}>{kind}</span> {format.sentence(message)}{' '}
            {sources.length > 0 && <code>{sources.slice(0, 4).join(', ')}</code>}
          </li>
        ))}
      </ul>
      {more}
    </>
  );
}

function Pass({ pass: { name, description }, model }: { pass: PassInfo; model: Folded }): VNode {
  const skip = pendingSettings.value.skip ?? settings.value.skip ?? [];
  const remarks = model.report.passes.filter(({ pass }) => pass === name).flatMap((run) => run.remarks);
  const changed = remarks.filter(({ kind }) => kind === 'changed').length;
  const toggle = (on: boolean): void => refold({ skip: on ? skip.filter((other) => other !== name) : [...skip, name] });
  return (
    <li>
      <Checkbox label={name} hint={format.sentence(description)} value={!skip.includes(name)} onChange={toggle} />
      {remarks.length > 0 && (
        <Disclosure
          title={format.plural(changed, 'change')}
          note={remarks.length > changed ? `and ${format.plural(remarks.length - changed, 'remark')}` : undefined}
        >
          <Remarks remarks={remarks} />
        </Disclosure>
      )}
    </li>
  );
}

function Passes({ model }: { model: Folded }): VNode {
  return (
    <>
      <p class="muted">Folding is a series of passes. Switch one off, and the model is folded and verified again.</p>
      <ul class="passes">
        {model.passes.map((pass) => (
          <Pass key={pass.name} pass={pass} model={model} />
        ))}
      </ul>
    </>
  );
}

export function InsideCard({ model }: { model: Folded }): VNode {
  const small = variant.value;
  const title = small && `${bitsOf(small.report.mode)}${changes.value.length > 0 ? ' (earlier)' : ''}`;
  const stages: Stage[] = [
    { title: 'Original', summary: model.original },
    { title: 'Folded', summary: model.summary },
    ...(small && title ? [{ title, summary: small.summary }] : []),
  ];
  const tabs = [
    { title: 'Graph', content: <GraphExplorer stages={stages} /> },
    { title: 'Operators', content: <Operators stages={stages} /> },
    { title: 'Passes', content: <Passes model={model} /> },
  ];
  return (
    <Section id="inside" title="Inside" hint="What the model is made of, and what became of it">
      <Outdated what="The last stage is of a result that was made" />
      <Tabs label="Views of the model" tabs={tabs} />
    </Section>
  );
}
