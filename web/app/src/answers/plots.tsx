// Outputs that are only numbers: over time for a stream, and else by position.
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import * as format from '../format.js';
import { Row, Table } from '../ui/blocks.js';
import { axis, Chart, type Colors, type Configuration } from '../ui/chart.js';
import { Select } from '../ui/controls.js';
import type { Plot, Recording, Series } from '../work/types.js';
import { Curves, Timeline } from './timeline.js';

/** The output and the column that are shown, and the controls that choose them. */
function useChoice(plots: readonly Plot[]): { name: string; series: readonly Series[]; controls: VNode | null } {
  const [chosen, choose] = useState('');
  const [column, setColumn] = useState('0');
  const { name, columns } = plots.find((plot) => plot.name === chosen) ?? plots[0]!;
  const outputs = Object.fromEntries(plots.map((plot) => [plot.name, `${plot.name} (${format.shape(plot.dims)})`]));
  const numbers = Object.fromEntries(columns.map((_, i) => [i, String(i)]));
  const shown = Number(column) < columns.length ? column : '0';
  const controls = (
    <div class="row">
      {plots.length > 1 && <Select label="Output" value={name} options={outputs} onChange={choose} />}
      {columns.length > 1 && <Select label="Column" value={shown} options={numbers} onChange={setColumn} />}
    </div>
  );
  return { name, series: columns[Number(shown)]!, controls: plots.length + columns.length > 2 ? controls : null };
}

function chartOf(series: readonly Series[], names: readonly string[], colors: Colors): Configuration {
  const datasets = series.map(({ envelope: { low, high, stride } }, i) => {
    const color = i === 0 ? colors.before : colors.after;
    return {
      label: names[i],
      data: low.flatMap((value, at) => [...new Set([value, high[at]!])].map((y) => ({ x: at * stride, y }))),
      borderColor: color,
      backgroundColor: color,
      borderWidth: i === 0 ? 3 : 1,
      pointRadius: low.length > 40 ? 0 : 4 - 2 * i,
      order: -i,
    };
  });
  const scales = {
    x: { type: 'linear' as const, min: 0, max: series[0]!.count - 1, ...axis('Position', colors) },
    y: axis('', colors),
  };
  return { type: 'line', data: { datasets }, options: { scales, plugins: { legend: { reverse: true } } } };
}

interface PlotsProps {
  plots: readonly Plot[];
  names: readonly string[];
  isSmall: boolean;
}

export function Tensors({ plots, names, isSmall }: PlotsProps): VNode {
  const { name, series, controls } = useChoice(plots);
  const { count, first } = series[0]!;
  const summarizes = count > first.length;
  const columns = ['Model', ...(summarizes ? ['>Least', '>Mean', '>Most'] : []), ...first.map((_, i) => `>[${i}]`)];
  return (
    <>
      {controls}
      {count > 1 && <Chart label={`Plot of ${name}`} configure={(colors) => chartOf(series, names, colors)} />}
      {(!isSmall || count === 1) && (
        <Table label={`Numbers of ${name}`} columns={columns}>
          {series.map(({ min, mean, max, first }, i) => (
            <Row
              key={i}
              title={names[i]}
              values={[...(summarizes ? [min, mean, max] : []), ...first].map(format.number)}
            />
          ))}
        </Table>
      )}
    </>
  );
}

export function Stream(
  props: PlotsProps & { seconds: number; recording?: Recording; file?: File; start?: number },
): VNode {
  const { plots, names, seconds, recording, file, start } = props;
  const { name, series, controls } = useChoice(plots);
  const whole = Math.max(seconds, recording?.seconds ?? 0);
  return (
    <>
      {controls}
      <ul class="key inline">
        <li>
          <code>{name}</code>
        </li>
        {names.map((model, i) => (
          <li key={model}>
            <span class={i === 0 && names.length > 1 ? 'swatch before' : 'swatch after'} /> {model}
          </li>
        ))}
      </ul>
      <Timeline seconds={whole} recording={recording} file={file} start={start}>
        <Curves name={name} series={series} share={seconds > 0 ? seconds / whole : 1} />
      </Timeline>
    </>
  );
}
