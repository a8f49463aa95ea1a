// Pieces that only show things. The saved report uses them too, so none may need a script.
import { CircleCheck, CircleX, Info, TriangleAlert } from 'lucide-preact';
import { type ComponentChildren, createContext, type VNode } from 'preact';
import { useContext } from 'preact/hooks';

const ICONS = { good: CircleCheck, warn: TriangleAlert, bad: CircleX, plain: Info };

interface Parent {
  children: ComponentChildren;
}

export function ToneIcon({ tone, size = 16 }: { tone: keyof typeof ICONS; size?: number }): VNode {
  const Icon = ICONS[tone];
  return <Icon class={`tone ${tone}`} size={size} aria-hidden />;
}

export function Note({ tone = 'plain', children }: Parent & { tone?: keyof typeof ICONS }): VNode {
  return (
    <div class="note">
      <ToneIcon tone={tone} />
      <div>{children}</div>
    </div>
  );
}

export function Section(props: Parent & { id: string; title: string; hint?: string; step?: number }): VNode {
  const { id, title, hint, step, children } = props;
  return (
    <section id={id} class="card stack" aria-labelledby={`${id}-title`}>
      <header class="card-head">
        {step && (
          <span class="step" aria-hidden>
            {step}
          </span>
        )}
        <h2 id={`${id}-title`} tabIndex={-1}>
          {title}
        </h2>
        {hint && <p class="muted">{hint}</p>}
      </header>
      {children}
    </section>
  );
}

const Columns = createContext<readonly string[]>([]);
/** On a phone, a table with more columns than this shows each row as a card. */
const MOST_NARROW_COLUMNS = 3;

const headingOf = (column = ''): string => column.replace(/^>/, '');

/** A heading that starts with ">" stands over numbers. */
export function Table({ label, columns, children }: Parent & { label: string; columns: readonly string[] }): VNode {
  return (
    <div
      class={columns.length > MOST_NARROW_COLUMNS ? 'table wide' : 'table'}
      role="group"
      aria-label={label}
      tabIndex={0}
    >
      <table>
        <thead>
          <tr>
            {columns.map((column) => (
              <th key={column} scope="col" class={column.startsWith('>') ? 'number' : undefined}>
                {headingOf(column)}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          <Columns.Provider value={columns}>{children}</Columns.Provider>
        </tbody>
      </table>
    </div>
  );
}

interface RowProps {
  title: ComponentChildren;
  values: readonly ComponentChildren[];
  isSelected?: boolean;
}

export function Row({ title, values, isSelected }: RowProps): VNode {
  const columns = useContext(Columns).slice(1);
  return (
    <tr class={isSelected ? 'selected' : undefined}>
      <th scope="row">{title}</th>
      {values.map((value, i) => (
        <td key={i} class={columns[i]?.startsWith('>') ? 'number' : undefined} data-heading={headingOf(columns[i])}>
          {value}
        </td>
      ))}
    </tr>
  );
}

export function Bar({ share, series = 'after' }: { share: number; series?: 'before' | 'after' }): VNode {
  return (
    <span class={`bar ${series}`} aria-hidden>
      <span style={{ width: `${Math.min(1, Math.max(0, share)) * 100}%` }} />
    </span>
  );
}

export function Facts({ facts }: { facts: readonly (readonly [string, ComponentChildren])[] }): VNode {
  return (
    <dl class="facts">
      {facts.map(([term, value], i) => (
        <div key={i}>
          <dt>{term}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
