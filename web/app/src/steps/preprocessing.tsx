// How pictures and sounds become the model's input.
import { signal } from '@preact/signals';
import type { AudioPreprocessing, ImagePreprocessing, PresetName } from 'netfold';
import { guessPreprocessing, presets } from 'netfold/data';
import type { VNode } from 'preact';
import { type DataSettings, preprocessingOf, type Settings } from '../../../recipe/settings.js';
import { messageOf } from '../state/notice.js';
import * as state from '../state/preprocessing.js';
import { changeDraft, commit, examples, model, settings } from '../state/store.js';
import { Note } from '../ui/blocks.js';
import { Disclosure, Numbers, Select } from '../ui/controls.js';
import type { Info } from '../work/types.js';
import { EvidenceTable } from './evidence.js';

const RESIZES = {
  crop: 'Crop to fill',
  letterbox: 'Fit, pad all round',
  pad: 'Fit, pad right and below',
  stretch: 'Stretch',
};
const COLORS = { rgb: 'RGB', bgr: 'BGR', gray: 'Grey' };
const WHITE = 255;

/** What became of the last change, for as long as the settings stay as it left them. */
const remark = signal<{ settings: Settings; tone: 'bad' | 'plain'; text: string } | undefined>(undefined);

function choose(next: Settings, text?: string): void {
  try {
    guessPreprocessing(model.value!.info, preprocessingOf(next));
    commit(changeDraft(() => ({ settings: next })));
    remark.value = text ? { settings: next, tone: 'plain', text } : undefined;
  } catch (error) {
    remark.value = { settings: settings.value, tone: 'bad', text: `Not applied. ${messageOf(error)}` };
  }
}

const change = (changes: DataSettings, text?: string): void =>
  choose({ ...state.settledSettings.value, ...changes }, text);

/** PyTorch's recipes give a mean and a deviation for pixels from 0 to 1. */
function changeLevels(name: 'mean' | 'std', typed: readonly number[]): void {
  if (!typed.every((value) => value > 0 && value < 1)) return change({ [name]: typed });
  const levels = typed.map((value) => Number((value * WHITE).toPrecision(7)));
  change({ [name]: levels }, `${typed.join(', ')} is for pixels from 0 to 1, so it was multiplied by ${WHITE}.`);
}

function ImageFields({ now, info }: { now: ImagePreprocessing; info: Info }): VNode {
  const dims = info.inputs.find(({ name }) => name === now.input)?.dims ?? [];
  const sizeIsFixed = dims.length > 0 && dims.slice(1).every((dim) => typeof dim === 'number');

  return (
    <>
      <Select label="Resize" value={now.resize} options={RESIZES} onChange={(resize) => change({ resize })} />
      <Numbers
        label="Width, height"
        value={[now.width, now.height]}
        disabled={sizeIsFixed}
        onChange={([width = NaN, height = width]) => change({ size: { width, height } })}
      />
      <Select
        label="Colours"
        value={now.color}
        options={now.color === 'gray' ? { gray: COLORS.gray } : { rgb: COLORS.rgb, bgr: COLORS.bgr }}
        disabled={now.color === 'gray'}
        onChange={(color) => change({ color })}
      />
      {now.resize === 'crop' ? (
        <Numbers
          label="Share kept by the crop"
          value={[now.cropFraction]}
          onChange={([cropFraction]) => change({ cropFraction })}
        />
      ) : (
        <Numbers label="Background, 0 to 255" value={[now.fill]} onChange={([fill]) => change({ fill })} />
      )}
      <Numbers label="Subtract (mean)" value={now.mean} onChange={(mean) => changeLevels('mean', mean)} />
      <Numbers label="Then divide by (std)" value={now.std} onChange={(std) => changeLevels('std', std)} />
    </>
  );
}

function AudioFields({ now }: { now: AudioPreprocessing }): VNode {
  return (
    <>
      <Numbers label="Sample rate, Hz" value={[now.sampleRate]} onChange={([sampleRate]) => change({ sampleRate })} />
      <Numbers label="Samples in a window" value={[now.length]} onChange={([window]) => change({ window })} />
    </>
  );
}

/** Whether anything but a preset and a size is set. */
function isCustom(given: DataSettings): boolean {
  return preprocessingOf({ ...given, preset: undefined, size: undefined }) !== undefined;
}

function PresetField({ info, kind }: { info: Info; kind: 'image' | 'audio' }): VNode {
  const { preset = '', size } = settings.value;
  const fitting = Object.entries(presets).filter(([, each]) => (each.settings.kind ?? 'image') === kind);
  const automatic = kind === 'image' ? 'Found from your examples' : 'Guessed from the model';
  const options: Record<string, string> = {
    '': info.preprocessing ? 'As it came with the model' : automatic,
    ...Object.fromEntries(fitting.map(([name, { description }]) => [name, `${name}: ${description}`])),
    ...(isCustom(settings.value) && { custom: 'Your own, as below' }),
  };
  function pick(name: string): void {
    const others = state.withoutPreprocessing(settings.value);
    if (name !== 'custom') choose(name === '' ? others : { ...others, size, preset: name as PresetName });
  }
  return (
    <Select label="Preset" value={isCustom(settings.value) ? 'custom' : preset} options={options} onChange={pick} />
  );
}

function originOf(info: Info): string {
  const { preset } = settings.value;
  if (state.isChosen.value) return preset && !isCustom(settings.value) ? `preset “${preset}”` : 'changed by you';
  if (info.preprocessing) return 'came with the model';
  if (state.isSearching.value) return 'being found from your examples…';
  if (state.preprocessing.value?.kind === 'audio') return 'guessed from the model';
  if (examples.value.length === 0) return 'guessed, until there are examples';
  const found = state.evidence.value;
  if (!found || found.certainty === 'none') return 'guessed, so please check it';
  const name = found.preset ? `“${found.preset}”` : 'the guess';
  return found.certainty === 'clear' ? `${name} fits your examples best` : `${name}, though others fit as well`;
}

export function PreprocessingSettings({ info }: { info: Info }): VNode | null {
  const now = state.preprocessing.value;
  const found = state.evidence.value;
  const said = remark.value?.settings === settings.value ? remark.value : undefined;
  if (!now) return null;
  return (
    <Disclosure title="Preprocessing" note={originOf(info)}>
      <p class="muted">
        {found && !state.isChosen.value
          ? found.message
          : `It should be what the model was trained with, which its documentation gives.`}
      </p>
      <PresetField info={info} kind={now.kind} />
      <div class="fields">
        {now.kind === 'image' ? <ImageFields now={now} info={info} /> : <AudioFields now={now} />}
      </div>
      <div role="status">{said && <Note tone={said.tone}>{said.text}</Note>}</div>
      {found && <EvidenceTable evidence={found} />}
    </Disclosure>
  );
}
