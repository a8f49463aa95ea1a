import { Trash2 } from 'lucide-preact';
import type { VNode } from 'preact';
import { clearWork, unsavedBecause } from '../state/storage.js';
import { NO_WORK, work } from '../state/store.js';
import { ToneIcon } from '../ui/blocks.js';
import { Button } from '../ui/controls.js';

export function Unsaved(): VNode {
  return (
    <div role="status" class="unsaved">
      {unsavedBecause.value && (
        <div class="outdated">
          <ToneIcon tone="warn" size={18} />
          <p class="grow">
            <strong>Your work will not survive a reload.</strong> {unsavedBecause.value}. Download what you want to
            keep.
          </p>
        </div>
      )}
    </div>
  );
}

export function StorageNote(): VNode | null {
  if (work.value === NO_WORK) return null;
  return (
    <p>
      {!unsavedBecause.value && 'Your model, examples and results are kept in this browser. '}
      <Button look="link" icon={Trash2} onClick={clearWork}>
        Clear everything
      </Button>
    </p>
  );
}
