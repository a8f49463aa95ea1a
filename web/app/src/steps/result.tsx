import { Download } from 'lucide-preact';
import type { VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import { bitsOf } from '../measures.js';
import { goBackTo, justMade, missing, quantize } from '../state/quantize.js';
import { isQueued } from '../state/queue.js';
import { changes, type Variant, variants } from '../state/store.js';
import { download, fileNames } from '../take/files.js';
import { Section } from '../ui/blocks.js';
import { Button } from '../ui/controls.js';
import { Tabs } from '../ui/tabs.js';
import { MostChanged } from './changed.js';
import { Checks, countFindings, TuningNote } from './checks.js';
import { Layers } from './layers.js';
import { Outdated } from './outdated.js';
import { TradeOffs } from './trade-offs.js';
import { VerdictView } from './verdict.js';

export function ResultCard({ variant }: { variant: Variant }): VNode {
  const tried = variants.value.length;
  const isOutdated = changes.value.length > 0;
  useEffect(() => {
    if (justMade.value !== variant.saved.id) return;
    justMade.value = undefined;
    document.getElementById('result-title')?.focus({ preventScroll: true });
    document.getElementById('result')?.scrollIntoView();
  }, [variant]);

  const action = (
    <Button
      look={isOutdated ? undefined : 'primary'}
      icon={Download}
      onClick={() => download(variant.saved.blob, fileNames(variant.recipe, variant).nfm)}
    >
      Download {bitsOf(variant.report.mode)} .nfm{isOutdated && ' (earlier settings)'}
    </Button>
  );
  const tabs = [
    ...(variant.comparison ? [{ title: 'Most changed', content: <MostChanged variant={variant} /> }] : []),
    { title: 'Layers', content: <Layers variant={variant} /> },
    { title: 'Trade-offs', badge: tried > 1 ? tried : 0, content: <TradeOffs variant={variant} /> },
    { title: 'Checks', badge: countFindings(variant), content: <Checks variant={variant} /> },
  ];
  return (
    <Section id="result" title="Result" hint={tried > 1 ? `Variant ${variant.number} of ${tried}` : undefined}>
      <Outdated what="This was made">
        <Button disabled={missing.value !== undefined || isQueued('quantize')} onClick={() => quantize()}>
          Make it again
        </Button>
        <Button disabled={isQueued('model')} onClick={() => goBackTo(variant)}>
          Restore its settings
        </Button>
      </Outdated>
      <VerdictView variant={variant} action={action} isOutdated={isOutdated} />
      <TuningNote variant={variant} />
      <Tabs label="Details of the result" tabs={tabs} />
    </Section>
  );
}
