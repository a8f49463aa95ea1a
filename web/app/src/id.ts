/** Unique across reloads and tabs. `crypto.randomUUID` is missing on plain HTTP. */
export const newId = (): string => crypto.getRandomValues(new Uint32Array(4)).join('-');
