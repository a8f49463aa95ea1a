import type { ComponentChildren, VNode } from 'preact';
import * as format from '../format.js';
import { changes } from '../state/store.js';
import { ToneIcon } from '../ui/blocks.js';

/** Marks whatever shows or saves a variant that the draft has moved on from. */
export function Outdated({ what, children }: { what: string; children?: ComponentChildren }): VNode | null {
  if (changes.value.length === 0) return null;
  return (
    <div class="outdated">
      <ToneIcon tone="warn" size={18} />
      <p class="grow">
        <strong>Out of date.</strong> {what} before you changed {format.list(changes.value)}.
      </p>
      {children}
    </div>
  );
}
