import { stopChildren, ToolError } from './lib/process.js';

interface Command {
  main(args: string[]): Promise<void>;
}

// Loaded on demand, so that a quick command does not pay for the imports of a slow one.
const commands: Record<string, () => Promise<Command>> = {
  bench: () => import('../bench/main.js'),
  'bench-accuracy': () => import('../bench/accuracy/main.js'),
  'bench-int4': () => import('../bench/int4/main.js'),
  'bench-pipelines': () => import('../bench/pipelines/main.js'),
  'bench-language': () => import('../bench/language/main.js'),
  'bench-scaling': () => import('../bench/scaling/main.js'),
  'bench-speech': () => import('../bench/speech/main.js'),
  build: () => import('./commands/build.js'),
  format: () => import('./commands/format.js'),
  fuzz: () => import('./commands/fuzz.js'),
  lint: () => import('./commands/lint.js'),
  prepare: () => import('./commands/prepare.js'),
  python: () => import('./commands/python.js'),
  setup: () => import('./commands/setup.js'),
  start: () => import('./commands/start.js'),
  test: () => import('./commands/test.js'),
  'test-cpp': () => import('./commands/test-cpp.js'),
  'test-web': () => import('./commands/test-web.js'),
};

function isUsageError(error: unknown): error is Error {
  return error instanceof Error && 'code' in error && String(error.code).startsWith('ERR_PARSE_ARGS');
}

// Ctrl-C reaches the children by itself, but a signal to this process alone would leave them running.
process.on('SIGTERM', () => {
  stopChildren();
  process.exit(143);
});

const [name = '', ...args] = process.argv.slice(2);
try {
  const command = commands[name];
  if (!command) throw new ToolError(`Unknown command '${name}'; choose from ${Object.keys(commands).join(', ')}.`);
  await (await command()).main(args);
} catch (error) {
  if (!(error instanceof ToolError) && !isUsageError(error)) throw error;
  console.error(error.message);
  process.exitCode = 1;
}
