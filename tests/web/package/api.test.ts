// The public API must keep working in later releases. Read a change to these snapshots with that in mind: only
// additions are safe. `npm run test:web -- api.test -u` accepts one.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import ts from 'typescript';
import { distDir, root } from '../support/environment.js';

const { exports } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
const entries = Object.values(exports).flatMap(({ types }) => (types ? [join(root, types)] : []));

test('the exported names and their types', () => {
  const program = ts.createProgram(entries, { module: ts.ModuleKind.NodeNext, lib: ['lib.es5.d.ts'], types: [] });
  const checker = program.getTypeChecker();
  const printer = ts.createPrinter({ removeComments: true });
  const declarations = new Map();
  const names = entries.map((entry) => {
    const symbols = checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(entry)));
    for (const symbol of symbols) {
      const [node] = (symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol).declarations;
      // netfold/ort has onnxruntime's own types, which are not ours to record.
      if (!node.getSourceFile().fileName.startsWith(distDir)) continue;
      let text = printer.printNode(ts.EmitHint.Unspecified, node, node.getSourceFile());
      // Names that come from C++ are spelled out, so that the loss of one shows.
      if (/^export type \w+ = native\./.test(text)) {
        const names = checker.getTypeAtLocation(node).types.map(({ value }) => `'${value}'`);
        text = `type ${symbol.name} = ${names.sort().join(' | ')};`;
      }
      declarations.set(symbol.name, text.replace(/^export (declare )?/, '').replace(/\s+/g, ' '));
    }
    return `${entry.slice(distDir.length)}: ${symbols
      .map(({ name }) => name)
      .sort()
      .join(' ')}`;
  });
  const types = [...declarations.keys()].sort().map((name) => declarations.get(name));
  expect([...names, ...types].join('\n')).toMatchSnapshot();
});

test("the commands' arguments and flags", () => {
  const help = (...args) =>
    execFileSync(process.execPath, [join(distDir, 'cli/main.js'), ...args, '--help'], { encoding: 'utf8' });
  const commands = help().match(/(?<=^ {2})(?!help)[a-z]+(?= \[options\])/gm);
  const flags = commands.map((name) =>
    help(name)
      .match(/^Usage:.*|(?<=^ {2})-\S+( \S+)*/gm)
      .join('\n  '),
  );
  expect(flags.join('\n')).toMatchSnapshot();
});
