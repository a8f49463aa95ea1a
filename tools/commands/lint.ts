// npm run lint -- [--only NAME,...] [PATH...]
import { parseArgs } from 'node:util';
import { ToolError } from '../lib/process.js';
import { projectFiles, runChecks } from '../lint/check.js';
import { cycles } from '../lint/cycles.js';
import { formatters } from '../lint/formatters.js';
import { layers } from '../lint/layers.js';
import { eslint, mypy, ruff, schemaConformance, tsc } from '../lint/linters.js';
import { tidy } from '../lint/tidy.js';

const CHECKS = [...formatters(false), layers, cycles, schemaConformance, ruff, mypy, tsc, eslint, tidy];

export async function main(args: string[]): Promise<void> {
  const { values, positionals } = parseArgs({ args, options: { only: { type: 'string' } }, allowPositionals: true });
  const checks = values.only?.split(',').map((name) => {
    const check = CHECKS.find((each) => each.name === name);
    if (!check)
      throw new ToolError(`Unknown check '${name}'; choose from ${CHECKS.map((each) => each.name).join(', ')}.`);
    return check;
  });
  await runChecks(checks ?? CHECKS, await projectFiles(positionals));
}
