import type { VNode } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import { openDropped, takeItems } from '../state/drop.js';
import { testFile } from '../state/test.js';

/** Makes the whole window take files. One that is dropped on the Test step is run there instead. */
export function DropZone(): VNode | null {
  const [target, setTarget] = useState<'page' | 'test'>();

  useLayoutEffect(() => {
    const targetOf = ({ target }: DragEvent) =>
      target instanceof Element && target.closest('#test') ? 'test' : 'page';
    const listeners = new AbortController();
    function listen(type: 'dragover' | 'dragleave' | 'drop', handle: (event: DragEvent) => void): void {
      const withFiles = (event: DragEvent): void => {
        if (!event.dataTransfer?.types.includes('Files')) return;
        event.preventDefault();
        handle(event);
      };
      window.addEventListener(type, withFiles, { signal: listeners.signal });
    }
    listen('dragover', (event) => setTarget(targetOf(event)));
    listen('dragleave', (event) => event.relatedTarget ?? setTarget(undefined));
    listen('drop', (event) => {
      setTarget(undefined);
      void openDropped(takeItems(event.dataTransfer!), targetOf(event) === 'test' ? testFile : undefined);
    });
    return () => listeners.abort();
  }, []);

  if (!target) return null;
  return (
    <div class="drop-zone">
      <p>{target === 'test' ? 'Drop one example to test it' : 'Drop a model, examples, or a folder of them'}</p>
    </div>
  );
}
