// Words what is wrong with a file. A reader throws a plain error that completes "could not be decoded: ...".
import { fail, messageOf, rethrowKnown } from '../errors.js';

export function cutShort(): never {
  throw new Error('it is cut short');
}

export function failToDecode(what: string, error: unknown): never {
  rethrowKnown(error);
  return fail('invalid-input', `the ${what} could not be decoded: ${messageOf(error)}`, error);
}

export function decoding<T>(what: string, decode: () => T): T {
  try {
    return decode();
  } catch (error) {
    return failToDecode(what, error);
  }
}
