import { useEffect, useMemo, useState } from 'preact/hooks';
import { messageOf } from '../state/notice.js';

export interface Outcome<Value> {
  readonly value?: Value;
  readonly problem?: string;
  /** Set while this is the outcome of earlier work. */
  readonly stale?: boolean;
}

/** The outcome of the latest work. The last one stays while the next is under way, so that nothing flickers. */
export function useOutcome<Value>(
  work: (signal: AbortSignal) => Promise<Value> | undefined,
  inputs: readonly unknown[],
): Outcome<Value> {
  const [outcome, setOutcome] = useState<Outcome<Value>>({});
  useEffect(() => {
    const controller = new AbortController();
    setOutcome((last) => ({ ...last, stale: true }));
    const settle = (next: Outcome<Value>): void => void (controller.signal.aborted || setOutcome(next));
    Promise.resolve(work(controller.signal)).then(
      (value) => settle({ value }),
      (error) => settle({ problem: messageOf(error) }),
    );
    return () => controller.abort();
  }, inputs);
  return outcome;
}

export function useObjectUrl(blob: Blob | undefined): string | undefined {
  const url = useMemo(() => blob && URL.createObjectURL(blob), [blob]);
  useEffect(() => () => URL.revokeObjectURL(url ?? ''), [url]);
  return url;
}
