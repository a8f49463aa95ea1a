// Compiles web/lib with keys misspelt on one side of the binding. native.ts stands for C++, from which it is generated.
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import ts from 'typescript';

const CHECKED = ['model.ts', 'quantize/quantizer.ts', 'wasm/documented.ts'].map((file) => resolve('web/lib', file));
const { options } = ts.getParsedCommandLineOfConfigFile('web/tsconfig.json', { incremental: false }, ts.sys);
const parsed = new Map();

/** The compiler's complaints, once the first of each key in these files has got an "x" before it. */
function compileWith(keysByFile) {
  const host = ts.createCompilerHost(options);
  const { getSourceFile } = host;
  host.getSourceFile = (path, version) => {
    const keys = Object.entries(keysByFile).find(([file]) => resolve('web/lib', file) === path)?.[1];
    if (!keys) return parsed.get(path) ?? parsed.set(path, getSourceFile(path, version)).get(path);
    const misspell = (text, key) => text.replace(new RegExp(`\\b${key}(?=\\??:)`), `x${key}`);
    return ts.createSourceFile(path, keys.reduce(misspell, readFileSync(path, 'utf8')), version);
  };
  const program = ts.createProgram(CHECKED, options, host);
  return CHECKED.flatMap((path) => program.getSemanticDiagnostics(program.getSourceFile(path)))
    .map(({ messageText }) => ts.flattenDiagnosticMessageText(messageText, '\n'))
    .join('\n');
}

// All are optional, and reach the other side through a spread or from deep inside a report.
const OPTIONS = ['perChannel', 'printBefore'];
const FIELDS = ['sensitivity', 'notRunBecause', 'blockSize'];

test('the sources as they are compile', () => {
  expect(compileWith({})).toBe('');
});

test('a key that C++ misspells fails the build, which names it', () => {
  const complaints = compileWith({ 'wasm/native.ts': ['equalize', 'printBefore', ...FIELDS] });
  for (const key of ['equalize', 'printBefore', ...FIELDS.map((field) => `x${field}`)]) {
    expect(complaints).toContain(`"${key}"`);
  }
});

test('so does a key that a public type misspells', () => {
  const complaints = compileWith({
    'quantize/types.ts': ['perChannel', 'sensitivity'],
    'types/model.ts': ['printBefore'],
    'types/report.ts': ['notRunBecause'],
    'types/tensor.ts': ['blockSize'],
  });
  for (const key of [...OPTIONS.map((option) => `x${option}`), ...FIELDS]) expect(complaints).toContain(`"${key}"`);
});
