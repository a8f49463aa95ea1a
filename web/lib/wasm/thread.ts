/** A browser's worker, or one of Node's that is dressed as one. */
export interface Thread {
  onmessage?: ((event: { data: unknown }) => void) | null;
  onerror?: ((event: unknown) => void) | null;
  unref?(): void;
}
