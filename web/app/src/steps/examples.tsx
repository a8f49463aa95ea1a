import { Camera, FolderOpen, Images, Mic } from 'lucide-preact';
import type { VNode } from 'preact';
import * as format from '../format.js';
import { inputKindOf, textOf } from '../media.js';
import { spread } from '../spread.js';
import { captureFrames, captureSound, viewfinder } from '../state/capture.js';
import { picked } from '../state/drop.js';
import { clearExamples, openExamples } from '../state/examples.js';
import { preprocessing } from '../state/preprocessing.js';
import { isQueued } from '../state/queue.js';
import { examples, model, sampleCredit } from '../state/store.js';
import { subjects } from '../state/test.js';
import { Note, Section } from '../ui/blocks.js';
import { Button, FileButton } from '../ui/controls.js';
import { Picture, Thumbnail } from '../ui/picture.js';
import type { Info } from '../work/types.js';
import { LabelSettings } from './labels.js';
import { PreprocessingSettings } from './preprocessing.js';
import { Slot } from './slot.js';

const PREVIEWS = { image: 6, audio: 2, text: 3 };
const HINTS = {
  image: 'About 100 photos like those that it will see',
  audio: 'A minute or so of sound like what it will hear',
  text: 'About 100 texts in a .txt, .csv or .jsonl file',
  tensors: '.npy or .npz files with its inputs',
  unknown: 'About 100 photos, or sounds, videos, texts or .npy files',
};

function Previews({ info }: { info: Info }): VNode | null {
  const now = preprocessing.value;
  if (subjects.value.length === 0) return null;
  if (inputKindOf(info) === 'text') {
    return (
      <ul class="texts">
        {spread(subjects.value, PREVIEWS.text).map((subject) => (
          <li key={subject.name}>{textOf(subject) ?? subject.name}</li>
        ))}
      </ul>
    );
  }
  if (!now) return null;
  const caption =
    now.kind === 'image'
      ? `What the model sees: ${now.width} × ${now.height} pixels`
      : `What the model hears: ${format.count(now.length)} samples at a time, at ${format.count(now.sampleRate)} Hz`;
  return (
    <figure class={`previews ${now.kind}`}>
      <figcaption class="muted">{caption}</figcaption>
      <div>
        {spread(subjects.value, PREVIEWS[now.kind]).map((subject) => (
          <Thumbnail key={subject.name} info={info} subject={subject} preprocessing={now} />
        ))}
      </div>
    </figure>
  );
}

function Viewfinder(): VNode | null {
  return viewfinder.value ? (
    <div class="viewfinder">
      <Picture pixels={viewfinder.value} label="The camera's picture" />
    </div>
  ) : null;
}

export function ExamplesCard(): VNode {
  const info = model.value?.info;
  const kind = info ? inputKindOf(info) : 'unknown';
  const hasAny = examples.value.length > 0;
  const busy = isQueued('examples');
  const open = (files: File[]): void => openExamples(picked(files));
  return (
    <Section id="examples" step={2} title="Your examples">
      <Slot
        label="Calibration files"
        icon={Images}
        content={hasAny ? format.plural(subjects.value.length, 'example') : undefined}
        hint={HINTS[kind]}
        action={hasAny ? 'Add' : 'Choose files'}
        onFiles={open}
      />
      <div class="row">
        <FileButton icon={FolderOpen} accepts="folder" onFiles={open}>
          Folder
        </FileButton>
        {(kind === 'image' || kind === 'unknown') && (
          <Button icon={Camera} disabled={busy} onClick={captureFrames}>
            Camera
          </Button>
        )}
        {(kind === 'audio' || kind === 'unknown') && (
          <Button icon={Mic} disabled={busy} onClick={captureSound}>
            Microphone
          </Button>
        )}
        {hasAny && (
          <span class="push">
            <Button look="link" disabled={busy} onClick={clearExamples}>
              Remove all
            </Button>
          </span>
        )}
      </div>
      <Viewfinder />
      {info && !hasAny && kind !== 'tensors' && (
        <p class="muted">
          netfold watches the model work on them, to learn which numbers it must keep precise. They need no labels.
        </p>
      )}
      {kind === 'tensors' && (
        <Note>
          If this is a model of text, drop its tokenizer.json on this page. Otherwise, as it takes no picture or plain
          sound, save some real inputs with NumPy: a .npy file each, or a .npz file each where there are several inputs.
        </Note>
      )}
      {info && <Previews info={info} />}
      {sampleCredit.value && <small class="muted">{sampleCredit.value}</small>}
      {info && (
        <div>
          <PreprocessingSettings info={info} />
          <LabelSettings info={info} />
        </div>
      )}
    </Section>
  );
}
