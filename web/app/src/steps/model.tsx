import { Box } from 'lucide-preact';
import type { Port } from 'netfold';
import type { VNode } from 'preact';
import { useId, useState } from 'preact/hooks';
import * as format from '../format.js';
import { openModel, refold } from '../state/model.js';
import { measureSpeed } from '../state/speed.js';
import { foldingSpeed, model, raceOf, threads } from '../state/store.js';
import { isQueued } from '../state/tasks.js';
import { Facts, Note, Section } from '../ui/blocks.js';
import { Button, Disclosure, Select } from '../ui/controls.js';
import type { Folded } from '../work/types.js';
import { FoldingTable, VerificationNote, WarningNotes } from './folding.js';
import { Slot } from './slot.js';

const isDynamic = (port: Port): boolean => port.dims.some((dim) => typeof dim === 'string');

function PinForm({ port, shapes }: { port: Port; shapes: Folded['recipe']['shapes'] }): VNode {
  const id = useId();
  const pinned = Object.hasOwn(shapes, port.name) ? shapes[port.name] : undefined;
  const [sizes, setSizes] = useState(
    port.dims.map((dim, axis) => String(pinned?.[axis] ?? (typeof dim === 'number' ? dim : axis === 0 ? 1 : ''))),
  );

  function pin(event: Event): void {
    event.preventDefault();
    refold({ shapes: { ...shapes, [port.name]: sizes.map(Number) } });
  }
  const unpin = (): void =>
    refold({ shapes: Object.fromEntries(Object.entries(shapes).filter(([name]) => name !== port.name)) });

  return (
    <form class="pin" aria-label={`Sizes of ${port.name}`} onSubmit={pin}>
      {port.dims.map((dim, axis) =>
        typeof dim === 'number' ? null : (
          <div class="field" key={axis}>
            <label for={`${id}-${axis}`}>{dim === '?' ? `${port.name}, axis ${axis}` : dim}</label>
            <input
              id={`${id}-${axis}`}
              type="number"
              min={1}
              required
              value={sizes[axis]}
              onInput={(event) => setSizes(sizes.with(axis, event.currentTarget.value))}
            />
          </div>
        ),
      )}
      <button class="button">Pin sizes</button>
      {pinned && (
        <Button look="link" onClick={unpin}>
          Unpin
        </Button>
      )}
    </form>
  );
}

function Ports({ model: { original, summary, recipe } }: { model: Folded }): VNode {
  const dynamic = original.inputs.filter(isDynamic);
  const describe = (role: string) => (port: Port) =>
    [
      role,
      <>
        <code>{port.name}</code> {port.type}, {port.unknownRank ? 'any shape' : format.shape(port.dims)}
      </>,
    ] as const;
  return (
    <Disclosure title="Inputs and outputs" note={summary.inputs.some(isDynamic) ? 'sizes can be pinned' : undefined}>
      <Facts facts={[...summary.inputs.map(describe('Input')), ...summary.outputs.map(describe('Output'))]} />
      {dynamic.length > 0 && <p class="muted">If you always use one size, pin it: more can then be folded away.</p>}
      {dynamic.map((port) => (
        <PinForm key={`${recipe.files[0].name} ${port.name}`} port={port} shapes={recipe.shapes} />
      ))}
    </Disclosure>
  );
}

function SpeedSettings(): VNode {
  const race = raceOf(foldingSpeed.value);
  const counts = [1, 2, 4, 8].filter((count) => count <= Math.max(2, navigator.hardwareConcurrency));
  function setThreads(count: string): void {
    threads.value = Number(count);
    measureSpeed();
  }
  return (
    <Disclosure title="Timing" note={`on ${format.plural(race?.threads ?? threads.value, 'thread')}`}>
      <p class="muted">
        The models are run in turns for about a second. Each time is that of one run in the fastest turn. Both run on
        netfold's runtime, which is built for folded models.
      </p>
      <div class="row bottom">
        <Select
          label="Threads"
          value={String(threads.value)}
          options={Object.fromEntries(counts.map((count) => [count, String(count)]))}
          disabled={!crossOriginIsolated}
          onChange={setThreads}
        />
        <Button disabled={isQueued('speed')} onClick={measureSpeed}>
          Measure again
        </Button>
      </div>
      {race?.threadsLimitedBecause && <Note>{format.sentence(race.threadsLimitedBecause)}</Note>}
    </Disclosure>
  );
}

export function ModelCard(): VNode {
  const folded = model.value;
  const speed = foldingSpeed.value;
  return (
    <Section id="model" step={1} title="Your model">
      <Slot
        label="Model file"
        icon={Box}
        content={folded?.recipe.files[0].name}
        hint="ONNX, TFLite or .nfm, with any external data"
        action={folded ? 'Change' : 'Choose a file'}
        onFiles={openModel}
      />
      {folded ? (
        <>
          <WarningNotes warnings={folded.warnings} />
          <VerificationNote verification={folded.report.verification} />
          <FoldingTable model={folded} speed={speed} />
          {speed && 'failure' in speed && <Note tone="warn">It could not be timed. {speed.failure}</Note>}
          {!crossOriginIsolated && (
            <Note>
              Models run on one thread here: more need cross-origin isolation, and this host does not send the
              Cross-Origin-Opener-Policy and Cross-Origin-Embedder-Policy headers for it.
            </Note>
          )}
          <div>
            <Ports model={folded} />
            <SpeedSettings />
          </div>
        </>
      ) : (
        <p class="muted">It is folded at once: steps that can be merged are merged, and the answers stay the same.</p>
      )}
    </Section>
  );
}
