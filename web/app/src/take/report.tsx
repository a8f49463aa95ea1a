// One HTML file with no script and no outside resource. It holds none of the user's examples.
import type { VNode } from 'preact';
import { renderToString } from 'preact-render-to-string';
import * as format from '../format.js';
import { layerRows } from '../layer-rows.js';
import type { Speed, Variant } from '../state/store.js';
import { Checks } from '../steps/checks.js';
import { FoldingTable, VerificationNote, WarningNotes } from '../steps/folding.js';
import { LayerTable } from '../steps/layer-table.js';
import { VariantTable } from '../steps/variant-table.js';
import { VerdictView } from '../steps/verdict.js';
import styles from '../styles/report.css?inline';
import { Facts, Row, Section, Table } from '../ui/blocks.js';
import type { Folded } from '../work/types.js';

export interface Contents {
  readonly model: Folded;
  readonly foldingSpeed?: Speed;
  readonly variant?: Variant;
  readonly variants: readonly Variant[];
  readonly command: string;
}

function Passes({ model: { passes, report, recipe } }: { model: Folded }): VNode {
  const rows = passes.map(({ name }) => {
    const remarks = report.passes.filter(({ pass }) => pass === name).flatMap((run) => run.remarks);
    const count = (wanted: string): string => format.count(remarks.filter(({ kind }) => kind === wanted).length);
    if (recipe.skip.includes(name)) return <Row key={name} title={name} values={['switched off', '']} />;
    return remarks.length > 0 && <Row key={name} title={name} values={[count('changed'), count('declined')]} />;
  });
  return (
    <Table label="Passes" columns={['Pass', '>Changed', '>Declined']}>
      {rows}
    </Table>
  );
}

function Report({ model, foldingSpeed, variant, variants, command }: Contents): VNode {
  const title = `netfold report: ${model.recipe.files[0].name}`;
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
              <VerdictView variant={variant} />
            </Section>
          )}
          <Section id="folding" title="Folding">
            <WarningNotes warnings={model.warnings} />
            <VerificationNote verification={model.report.verification} />
            <FoldingTable model={model} speed={foldingSpeed} />
            <Passes model={model} />
          </Section>
          {variant && (
            <Section id="checks" title="Checks">
              <Checks variant={variant} />
            </Section>
          )}
          {variant && (
            <Section id="layers" title="Layers">
              <LayerTable rows={layerRows(variant)} />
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
                ['Command', <code>{command}</code>],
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
