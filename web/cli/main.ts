#!/usr/bin/env node
import { createRequire } from 'node:module';
import { Command, CommanderError } from 'commander';
import { NetfoldError } from 'netfold';
import { addBench } from './commands/bench.js';
import { addCompare } from './commands/compare.js';
import { addInspect } from './commands/inspect.js';
import { addOptimize } from './commands/optimize.js';
import { addPasses } from './commands/passes.js';
import { addRun } from './commands/run.js';
import { addServe } from './commands/serve.js';
import { ExitCode, exitCodeOf } from './exit.js';
import { printJson, printText, warn } from './terminal.js';

function createProgram(): Command {
  const { version, description } = createRequire(import.meta.url)('../../package.json') as Record<string, string>;
  const program = new Command('netfold')
    .description(description!)
    .version(version!)
    .showHelpAfterError('Add --help for the usage.')
    .configureOutput({ writeOut: printText, writeErr: (text) => warn(...text.trimEnd().split('\n')) })
    .exitOverride();
  for (const add of [addOptimize, addInspect, addRun, addCompare, addBench, addPasses, addServe]) add(program);
  return program;
}

/** Tells of a failure, and gives its exit code. */
function report(error: unknown): number {
  const wantsJson = process.argv.includes('--json');
  if (error instanceof CommanderError) {
    // It has printed its own message.
    if (error.exitCode === 0) return 0;
    if (wantsJson) printJson({ error: { code: 'invalid-argument', message: error.message } });
    return ExitCode.usage;
  }
  const unexpected = (): NetfoldError => {
    return new NetfoldError('internal', `${(error as Error).stack}\nThis is a bug in netfold; please report it.`);
  };
  const { code, message, node } = error instanceof NetfoldError ? error : unexpected();
  if (wantsJson) printJson({ error: { code, message, node } });
  warn(...`error: ${message}`.split('\n'));
  return exitCodeOf(code);
}

try {
  await createProgram().parseAsync();
} catch (error) {
  process.exitCode = report(error);
}
