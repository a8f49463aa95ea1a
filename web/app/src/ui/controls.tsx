// The page's few controls. Each is a native element underneath, which brings the keyboard and screen readers with it.
import { ChevronRight, type LucideIcon } from 'lucide-preact';
import type { ComponentChildren, VNode } from 'preact';
import { useId, useState } from 'preact/hooks';

interface Parent {
  children: ComponentChildren;
}

interface ButtonProps {
  children?: ComponentChildren;
  icon?: LucideIcon;
  look?: 'primary' | 'large' | 'quiet' | 'link';
  /** The name for screen readers, where the text alone is not enough. */
  label?: string;
  disabled?: boolean;
  onClick: () => void;
}

export function Button({ children, icon: Icon, look, label, disabled, onClick }: ButtonProps): VNode {
  const classes = ['button', look, children ? '' : 'square'].filter(Boolean).join(' ');
  return (
    <button
      type="button"
      class={classes}
      aria-label={label}
      title={children ? undefined : label}
      disabled={disabled}
      onClick={onClick}
    >
      {Icon && <Icon size={16} aria-hidden />}
      {children}
    </button>
  );
}

interface FileInputProps {
  id?: string;
  accepts?: 'one' | 'many' | 'folder';
  describedBy?: string;
  onFiles: (files: [File, ...File[]]) => void;
}

/** An invisible input that covers its parent. */
export function FileInput({ id, accepts = 'one', describedBy, onFiles }: FileInputProps): VNode {
  function take(input: HTMLInputElement): void {
    const [first, ...others] = input.files ?? [];
    // Emptied, the input reports the same file when it is picked again.
    input.value = '';
    if (first) onFiles([first, ...others]);
  }
  return (
    <input
      id={id}
      class="file-input"
      type="file"
      multiple={accepts !== 'one'}
      aria-describedby={describedBy}
      ref={(input) => void (input && (input.webkitdirectory = accepts === 'folder'))}
      onChange={(event) => take(event.currentTarget)}
    />
  );
}

export function FileButton({ children, icon: Icon, ...input }: FileInputProps & Parent & { icon: LucideIcon }): VNode {
  return (
    <label class="button">
      <Icon size={16} aria-hidden />
      {children}
      <FileInput {...input} />
    </label>
  );
}

export function Disclosure({
  title,
  note,
  open,
  children,
}: Parent & { title: string; note?: string; open?: boolean }): VNode {
  return (
    <details class="disclosure" open={open}>
      <summary>
        <ChevronRight size={16} aria-hidden />
        {title} {note && <span class="muted">{note}</span>}
      </summary>
      <div class="stack">{children}</div>
    </details>
  );
}

interface FieldProps<Value> {
  label: string;
  value: Value;
  disabled?: boolean;
  onChange: (value: Value) => void;
}

export function Select<Value extends string>(
  props: FieldProps<Value> & { options: Readonly<Partial<Record<Value, string>>> },
): VNode {
  const { label, value, options, disabled, onChange } = props;
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <select
        id={id}
        value={value}
        disabled={disabled}
        onChange={(event) => onChange(event.currentTarget.value as Value)}
      >
        {Object.entries<string | undefined>(options).map(([key, text]) => (
          <option key={key} value={key}>
            {text}
          </option>
        ))}
      </select>
    </div>
  );
}

/**
 * A list of numbers such as "0.5, 0.5, 0.5". It is handed over on Enter or on leaving the field, which from then on
 * shows the value in use again. What is no number is handed over as NaN.
 */
export function Numbers({ label, value, disabled, onChange }: FieldProps<readonly number[]>): VNode {
  const id = useId();
  const [typed, setTyped] = useState<string>();
  function handOver(text: string): void {
    setTyped(undefined);
    const parts = text.split(/[\s,;x×()[\]]+/).filter(Boolean);
    onChange(parts.length > 0 ? parts.map(Number) : [NaN]);
  }
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <input
        id={id}
        type="text"
        value={typed ?? value.map((number) => Number(number.toPrecision(7))).join(', ')}
        disabled={disabled}
        onInput={(event) => setTyped(event.currentTarget.value)}
        onChange={(event) => handOver(event.currentTarget.value)}
      />
    </div>
  );
}

export function Checkbox({ label, hint, value, disabled, onChange }: FieldProps<boolean> & { hint?: string }): VNode {
  return (
    <label class="checkbox">
      <input
        type="checkbox"
        checked={value}
        disabled={disabled}
        onChange={(event) => onChange(event.currentTarget.checked)}
      />
      <span>
        {label} {hint && <small>{hint}</small>}
      </span>
    </label>
  );
}

export function Segmented<Value extends string>(
  props: FieldProps<Value> & { options: readonly (readonly [Value, string])[] },
): VNode {
  const name = useId();
  return (
    <div class="segmented" role="radiogroup" aria-label={props.label}>
      {props.options.map(([key, text]) => (
        <label key={key}>
          <input type="radio" name={name} checked={key === props.value} onChange={() => props.onChange(key)} />
          {text}
        </label>
      ))}
    </div>
  );
}
