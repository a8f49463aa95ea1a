// The values of flags, for Commander.
import { type Command, InvalidArgumentError, Option } from 'commander';
import type { Flag } from '../recipe/flags.js';
import * as values from '../recipe/values.js';

export type { Shapes } from '../recipe/values.js';

/** Commander names the flag only for an error of its own kind. */
function parser<Value>(read: (text: string, earlier?: never) => Value): (text: string, earlier?: unknown) => Value {
  return (text, earlier) => {
    try {
      return read(text, earlier as never);
    } catch (error) {
      throw new InvalidArgumentError((error as Error).message);
    }
  };
}

export const number = parser(values.number);
export const count = parser(values.count);
export const wholeNumber = parser((text) => (text === '0' ? 0 : values.count(text)));
export const share = parser(values.share);
export const shape = parser(values.shape);
export const threads = parser((text) => (text === 'auto' ? text : values.count(text)));
export const port = parser((text) =>
  /^\d+$/.test(text) && Number(text) <= 65_535 ? Number(text) : values.expect('a number from 0 to 65535'),
);

export function addFlags(command: Command, flags: Readonly<Record<string, Flag>>): Command {
  for (const { usage, help, read, choices } of Object.values(flags)) {
    const option = new Option(usage, help);
    if (read) option.argParser(parser(read));
    command.addOption(choices ? option.choices(choices) : option);
  }
  return command;
}
