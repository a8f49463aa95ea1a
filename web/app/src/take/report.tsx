// One HTML file with no script and no outside resource. It holds none of the user's examples, nor their names.
import type { VNode } from 'preact';
import { renderToString } from 'preact-render-to-string';
import * as format from '../format.js';
import { layerRows } from '../layer-rows.js';
import type { Recipe } from '../recipe.js';
import type { Variant } from '../state/store.js';
import { Checks, TuningNote } from '../steps/checks.js';
import { EvidenceTable } from '../steps/evidence.js';
import { FoldingTable, TimedAt, VerificationNote, WarningNotes } from '../steps/folding.js';
import { LayerTable } from '../steps/layer-table.js';
import { describeVariant, VariantTable } from '../steps/variant-table.js';
import { VerdictView } from '../steps/verdict.js';
import styles from '../styles/report.css?inline';
import { Facts, Row, Section, Table } from '../ui/blocks.js';
import type { FileNames } from './files.js';
import { sharedCommandOf } from './recipe-files.js';

export interface Contents {
  readonly recipe: Recipe;
  readonly names: FileNames;
  readonly variant?: Variant;
  readonly variants: readonly Variant[];
}

function Passes({ recipe: { model, settings } }: { recipe: Recipe }): VNode {
  const { passes, report } = model;
  const rows = passes.map(({ name }) => {
    const remarks = report.passes.filter(({ pass }) => pass === name).flatMap((run) => run.remarks);
    const count = (wanted: string): string => format.count(remarks.filter(({ kind }) => kind === wanted).length);
    if (settings.skip?.includes(name)) return <Row key={name} title={name} values={['switched off', '']} />;
    return remarks.length > 0 && <Row key={name} title={name} values={[count('changed'), count('declined')]} />;
  });
  return (
    <Table label="Passes" columns={['Pass', '>Changed', '>Declined']}>
      {rows}
    </Table>
  );
}

function Report({ recipe, names, variant, variants }: Contents): VNode {
  const { model } = recipe;
  const title = `netfold report: ${model.files[0]!.media.name}`;
  return (
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <title>{title}</title>
        <style dangerouslySetInnerHTML={{ __html: styles }} />
      </head>
      <body>
        <main>
          <h1>{title}</h1>
          {variant && (
            <Section id="result" title="Result">
              <VerdictView variant={variant} isShared />
              <TuningNote variant={variant} />
            </Section>
          )}
          <Section id="folding" title="Folding">
            <WarningNotes warnings={model.warnings} />
            <VerificationNote verification={model.report.verification} />
            <FoldingTable model={model} />
            <Passes recipe={recipe} />
          </Section>
          {variant && (
            <Section id="checks" title="Checks">
              <Checks variant={variant} isShared />
              {variant.report.preprocessing && <EvidenceTable evidence={variant.report.preprocessing} />}
            </Section>
          )}
          {variant && (
            <Section id="layers" title="Layers">
              <LayerTable rows={layerRows(variant)} />
              <TimedAt info={variant.info} shapes={variant.profiles.shapes} />
            </Section>
          )}
          {variants.length > 1 && (
            <Section id="variants" title="Variants tried">
              <VariantTable variants={variants} />
            </Section>
          )}
          <Section id="method" title="How it was made">
            <Facts
              facts={[
                ['Date', new Date().toISOString().slice(0, 10)],
                ['Browser', navigator.userAgent],
                ['Settings', variant ? describeVariant(variant) : 'only folded'],
                ['Command', <pre>{sharedCommandOf(recipe, names)}</pre>],
              ]}
            />
          </Section>
        </main>
      </body>
    </html>
  );
}

export function reportOf(contents: Contents): Blob {
  return new Blob(['<!doctype html>', renderToString(<Report {...contents} />)], { type: 'text/html' });
}
