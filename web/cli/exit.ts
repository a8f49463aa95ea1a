import { type ErrorCode, NetfoldError } from 'netfold';

export const ExitCode = {
  /** A threshold, a budget or the verification was not met, or quantizing ruined the model. */
  checkFailed: 1,
  usage: 2,
  /** A model, a sample or another file could not be used. */
  badInput: 3,
  /** A bug in netfold. */
  internal: 4,
} as const;

const BY_CODE: Partial<Record<ErrorCode, number>> = {
  'verification-failed': ExitCode.checkFailed,
  'invalid-argument': ExitCode.usage,
  internal: ExitCode.internal,
};

export function exitCodeOf(code: ErrorCode): number {
  return BY_CODE[code] ?? ExitCode.badInput;
}

export function refuseUsage(message: string): never {
  throw new NetfoldError('invalid-argument', message);
}
