import type { VNode } from 'preact';

/** What a model wrote. `isEnded` is false while more may come. */
export function Written({ text, isEnded = true }: { text: string; isEnded?: boolean }): VNode {
  if (text === '') return <p class="muted">{isEnded ? 'No text' : 'Waiting…'}</p>;
  return <p class="written">{text}</p>;
}
