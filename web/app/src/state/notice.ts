// The one message that the page has for the user.
import { effect, signal } from '@preact/signals';
import { sentence } from '../format.js';
import { type Change, commit, work, type Work } from './store.js';

export interface Notice {
  readonly tone: 'bad' | 'warn' | 'plain';
  readonly title: string;
  readonly text: string;
  readonly isAboutModel?: boolean;
  /** The work before and after a change that can be undone. */
  readonly undo?: { readonly before: Work; readonly after: Work };
}

export const notice = signal<Notice | undefined>(undefined);

export function messageOf(error: unknown): string {
  return sentence(error instanceof Error ? error.message : String(error));
}

export function complain(title: string, error: unknown, more?: Pick<Notice, 'isAboutModel'>): void {
  notice.value = { tone: 'bad', title, text: messageOf(error), ...more };
}

/** For a change that throws something away. */
export function commitWithUndo(change: Change, title: string, text: string): void {
  const before = work.value;
  commit(change);
  notice.value = { tone: 'plain', title, text, undo: { before, after: work.value } };
}

// Undoing after a further change would throw that one away.
effect(() => {
  const { draft, variants } = work.value.current;
  const after = notice.peek()?.undo?.after.current;
  if (after && (after.draft !== draft || after.variants !== variants)) notice.value = undefined;
});
