// npm run setup -- [--references] [--arm]
import { parseArgs } from 'node:util';
import { ensureArmNode } from '../setup/arm-node.js';
import { ensureDependencies } from '../setup/dependencies.js';
import { ensureModels } from '../setup/models.js';
import { ensureToolchain } from '../setup/toolchain.js';

export async function main(args: string[]): Promise<void> {
  const { values } = parseArgs({ args, options: { references: { type: 'boolean' }, arm: { type: 'boolean' } } });
  await ensureDependencies(await ensureToolchain());
  if (values.references) await ensureModels();
  if (values.arm) await ensureArmNode();
}
