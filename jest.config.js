import { availableParallelism } from 'node:os';

export default {
  roots: ['<rootDir>/tests'],
  testMatch: ['**/*.test.{js,ts,tsx}'],
  extensionsToTreatAsEsm: ['.ts', '.tsx'],
  transform: {
    '\\.tsx?$': [
      '@swc/jest',
      { jsc: { target: 'es2022', transform: { react: { runtime: 'automatic', importSource: 'preact' } } } },
    ],
  },
  // TypeScript sources import each other as ".js".
  moduleNameMapper: { '^(\\.{1,2}/.*)\\.js$': '$1' },
  // By default Jest leaves a core idle, which on two cores doubles the time.
  maxWorkers: Math.min(availableParallelism(), 4),
  testTimeout: 120_000,
};
