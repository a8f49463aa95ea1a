// Shown on the page and in the saved report.
import type { ComponentChildren, VNode } from 'preact';
import { preprocessingOf } from '../../../recipe/settings.js';
import * as format from '../format.js';
import { countLayers, MEASURES } from '../measures.js';
import { saySettings } from '../settings-words.js';
import type { Variant } from '../state/store.js';
import { Row, Table } from '../ui/blocks.js';
import { TimedAt } from './folding.js';

const GRADES = { good: 'Good', check: 'Check', bad: 'Bad' };

function sayPreprocessing({ recipe: { settings }, report }: Variant): string[] {
  const { preset, ...others } = settings;
  if (preprocessingOf(others)) return ['own preprocessing'];
  const name = preset ?? report.preprocessing?.preset;
  return name ? [`preset “${name}”`] : [];
}

export function describeVariant(variant: Variant): string {
  const { recipe, report } = variant;
  const { classes, files } = recipe.labels;
  return [
    countLayers(report.verdict),
    ...saySettings(recipe.settings, report.verdict.measure),
    ...sayPreprocessing(variant),
    ...((classes ?? files) ? ['with labels'] : []),
    report.samples > 0 && recipe.examples.length > 0 ? format.plural(report.samples, 'sample') : 'no examples',
  ].join('; ');
}

interface VariantTableProps {
  variants: readonly Variant[];
  name?: (variant: Variant) => ComponentChildren;
}

export function VariantTable({ variants, name = ({ number }) => `Variant ${number}` }: VariantTableProps): VNode {
  const labelled = variants.some(({ report }) => report.verdict.accuracy);
  const columns = ['Variant', '>Size', '>Time', '>Agreement', ...(labelled ? ['>Accuracy'] : []), '>Verdict'];
  return (
    <Table label="Variants" columns={columns}>
      {variants.map((variant) => {
        const { speed, measure, value, accuracy, grade } = variant.report.verdict;
        const values = [
          format.bytes(variant.saved.blob.size),
          speed ? format.milliseconds(speed.after) : '–',
          value === undefined ? '–' : MEASURES[measure].say(value),
          ...(labelled ? [accuracy ? format.percent(accuracy.after) : '–'] : []),
          GRADES[grade],
        ];
        const title = (
          <>
            {name(variant)} <small>{describeVariant(variant)}</small>
            <TimedAt info={variant.info} shapes={speed?.shapes} />
          </>
        );
        return <Row key={variant.number} title={title} values={values} />;
      })}
    </Table>
  );
}
