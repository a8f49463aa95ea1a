import { FileCog, X, Zap } from 'lucide-preact';
import type { VNode } from 'preact';
import type { Settings } from '../../../recipe/settings.js';
import * as format from '../format.js';
import { bitsOf } from '../measures.js';
import { foldSettingsOf } from '../recipe.js';
import { METHODS, OBSERVERS, ROUNDINGS, sayFurtherSettings } from '../settings-words.js';
import { openSettings, refold } from '../state/model.js';
import { missing, quantize } from '../state/quantize.js';
import { isQueued } from '../state/queue.js';
import { changes, editSettings, examples, model, settings, variant } from '../state/store.js';
import { Button, Checkbox, Disclosure, FileButton, Select } from '../ui/controls.js';

/** Settings that have no control of their own: the budget, the kept layers, and what a settings file brought. */
function FurtherSettings(): VNode | null {
  const further = sayFurtherSettings(settings.value, variant.value?.report.verdict.measure);
  const remove = (undone: Settings): void => {
    const foldsAlike = foldSettingsOf({ ...settings.value, ...undone }) === foldSettingsOf(settings.value);
    (foldsAlike ? editSettings : refold)(undone);
  };
  if (further.length === 0) return null;
  return (
    <ul class="chips" aria-label="Further settings">
      {further.map(({ text, undone }) => (
        <li key={text}>
          {text} <Button look="quiet" icon={X} label={`Remove: ${text}`} onClick={() => remove(undone)} />
        </li>
      ))}
    </ul>
  );
}

function Options(): VNode {
  const {
    quantize: mode = 'auto',
    observer = 'auto',
    rounding = 'usual',
    fallback = true,
    tune = false,
  } = settings.value;
  const further = sayFurtherSettings(settings.value).length;
  // A control that is set back leaves no setting behind, so that the recipe is again what it was.
  const unless = <Value,>(value: Value, usual: Value): Value | undefined => (value === usual ? undefined : value);
  return (
    <Disclosure title="Options" note={further > 0 ? `with ${format.plural(further, 'further setting')}` : undefined}>
      <div class="fields wide">
        <Select label="Method" value={mode} options={METHODS} onChange={(quantize) => editSettings({ quantize })} />
        <Select
          label="Activation ranges"
          value={observer}
          options={OBSERVERS}
          disabled={mode !== 'static' && mode !== 'auto'}
          onChange={(chosen) => editSettings({ observer: unless(chosen, 'auto') })}
        />
        <Select
          label="Weight rounding"
          value={rounding}
          options={ROUNDINGS}
          onChange={(chosen) => editSettings({ rounding: chosen === 'usual' ? undefined : chosen })}
        />
      </div>
      <Checkbox
        label="Leave sensitive layers in float where the answers would suffer"
        value={fallback}
        onChange={(fallback) => editSettings({ fallback })}
      />
      <Checkbox
        label="Time each layer on this device, and keep what is fastest"
        value={tune}
        onChange={(tune) => editSettings({ tune })}
      />
      <FurtherSettings />
      <div>
        <FileButton icon={FileCog} onFiles={([media]) => openSettings({ name: media.name, media })}>
          Open a settings file
        </FileButton>
      </div>
    </Disclosure>
  );
}

function hint(): string {
  if (missing.value === 'model')
    return 'Stores the model in fewer bits, at about a quarter of the size. Add a model first.';
  if (missing.value === 'examples') return 'Add examples first, or pick a method under Options that needs none.';
  if (changes.value.length > 0)
    return `You have changed ${format.list(changes.value)} since the result below was made.`;
  if (examples.value.length === 0) return 'Add examples first if you can: without them its answers cannot be checked.';
  return 'Stores the model in fewer bits, then measures what that cost and gained.';
}

export function QuantizeCard(): VNode {
  const { quantize: mode = 'auto' } = settings.value;
  return (
    <section class="card quantize" aria-labelledby="shrink-title">
      <div class="quantize-main">
        <header class="card-head">
          <span class="step" aria-hidden>
            3
          </span>
          <h2 id="shrink-title">Shrink it</h2>
          <p class="muted">{hint()}</p>
        </header>
        <Button
          look="primary"
          icon={Zap}
          disabled={missing.value !== undefined || isQueued('quantize')}
          onClick={() => quantize()}
        >
          {mode === 'auto' ? 'Quantize' : `Quantize to ${bitsOf(mode)}`}
        </Button>
      </div>
      {model.value && <Options />}
    </section>
  );
}
