import { Tags } from 'lucide-preact';
import type { VNode } from 'preact';
import { forgetLabels, openLabels } from '../state/labels.js';
import { draft } from '../state/store.js';
import { Button, Disclosure, FileButton } from '../ui/controls.js';
import type { Info } from '../work/types.js';

export function LabelSettings({ info }: { info: Info }): VNode | null {
  const { classes, files } = draft.value.labels;
  const names = [classes, files].flatMap((file) => file?.name ?? []).join(', ');
  if (!names && ['image', 'embed', 'stream', 'generate', 'transcribe'].includes(info.task.kind)) return null;
  return (
    <Disclosure title="Labels" note={names || (info.labels ? 'came with the model' : 'optional')}>
      <p class="muted">
        A text file with one class name on each line makes answers readable.
        {info.task.kind === 'classify' &&
          ' To measure accuracy as well, give a folder with a subfolder for each class, or a CSV file of file names and their classes.'}
      </p>
      <div class="row">
        <FileButton icon={Tags} onFiles={([file]) => openLabels(file)}>
          Choose labels
        </FileButton>
        {names && (
          <Button look="link" onClick={forgetLabels}>
            Forget the labels
          </Button>
        )}
      </div>
    </Disclosure>
  );
}
