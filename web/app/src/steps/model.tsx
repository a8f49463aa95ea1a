import { Box, Undo2 } from 'lucide-preact';
import type { Port, Task, TaskKind } from 'netfold';
import { writesText } from 'netfold/data';
import type { VNode } from 'preact';
import { useId, useState } from 'preact/hooks';
import * as format from '../format.js';
import { picked } from '../state/drop.js';
import { goBackToPrevious, openModel, pendingSettings, refold } from '../state/model.js';
import { isQueued, jobs } from '../state/queue.js';
import { measureSpeed, threads } from '../state/speed.js';
import { model, settings, work } from '../state/store.js';
import { Facts, Note, Section } from '../ui/blocks.js';
import { Button, Disclosure, Numbers, Select } from '../ui/controls.js';
import type { Folded } from '../work/types.js';
import { FoldingTable, isDynamic, raceOf, VerificationNote, WarningNotes } from './folding.js';
import { ShapesForm } from './shapes.js';
import { Slot } from './slot.js';

const TASKS: Record<TaskKind, string> = {
  classify: 'Tells classes apart',
  detect: 'Finds objects, as boxes',
  segment: 'Marks regions, as a mask',
  image: 'Makes a picture',
  embed: 'Makes a vector, for search',
  stream: 'Follows a stream, frame by frame',
  generate: 'Writes text',
  transcribe: 'Writes down speech',
  tensors: 'Gives plain numbers',
};

const POOLINGS = { mean: 'Mean of the tokens', cls: 'First token (cls)', last: 'Last token', max: 'Maximum' };

function TaskSettings({ task }: { task: Task }): VNode {
  const { kind, doubt } = task;
  const change = (fields: Partial<Task>): void => refold({ task: { ...settings.value.task, kind, ...fields } });
  return (
    <Disclosure title="Task" note={`${TASKS[kind].toLowerCase()}${doubt ? ' (a guess)' : ''}`}>
      {doubt && <Note tone="warn">{doubt}</Note>}
      <div class="row bottom">
        <Select
          label="What the model does"
          value={pendingSettings.value.task?.kind ?? kind}
          options={TASKS}
          onChange={(next) => refold({ task: { kind: next } })}
        />
        {task.kind === 'detect' && (
          <Numbers
            label="Lowest score of a box"
            value={[task.threshold]}
            onChange={([threshold]) => change({ threshold })}
          />
        )}
        {task.kind === 'embed' && task.pooling && (
          <Select label="Pooling" value={task.pooling} options={POOLINGS} onChange={(pooling) => change({ pooling })} />
        )}
        {doubt && <Button onClick={() => change({})}>That is right</Button>}
      </div>
    </Disclosure>
  );
}

/** `timed` holds the sizes that the model was timed at, which are the likeliest ones. */
function PinForm({ port, timed }: { port: Port; timed?: readonly number[] }): VNode {
  const id = useId();
  const { shape = {} } = settings.value;
  const pinned = Object.hasOwn(shape, port.name) ? shape[port.name] : undefined;
  const [typed, setTyped] = useState<string[]>();
  const sizes =
    typed ?? port.dims.map((dim, axis) => String(typeof dim === 'number' ? dim : ((pinned ?? timed)?.[axis] ?? '')));

  // Pinned sizes overrule a size that was chosen for the pictures or the sound.
  function pin(event: Event): void {
    event.preventDefault();
    const others = pendingSettings.value.shape ?? shape;
    refold({ shape: { ...others, [port.name]: sizes.map(Number) }, size: undefined, window: undefined });
  }
  const unpin = (): void =>
    refold({ shape: Object.fromEntries(Object.entries(shape).filter(([name]) => name !== port.name)) });

  return (
    <form class="pin" aria-label={`Sizes of ${port.name}`} onSubmit={pin}>
      <p>
        <code>{port.name}</code> <span class="muted">{pinned && `is pinned to ${format.shape(pinned)}`}</span>
      </p>
      {port.dims.map((dim, axis) =>
        typeof dim === 'number' ? null : (
          <div class="field" key={axis}>
            <label for={`${id}-${axis}`}>{dim === '?' || format.size(dim) !== dim ? `axis ${axis}` : dim}</label>
            <input
              id={`${id}-${axis}`}
              type="number"
              min={1}
              required
              value={sizes[axis]}
              onInput={(event) => setTyped(sizes.with(axis, event.currentTarget.value))}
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

function Ports({ model }: { model: Folded }): VNode {
  const { id, original, summary } = model;
  // The sizes of a text and of its cache change from run to run.
  const dynamic = writesText(model.info.task) ? [] : original.inputs.filter(isDynamic);
  const describe = (role: string) => (port: Port) =>
    [
      role,
      <>
        <code>{port.name}</code> {port.type}, {port.unknownRank ? 'any shape' : format.shape(port.dims)}
      </>,
    ] as const;
  const note = dynamic.length === 0 ? undefined : summary.inputs.some(isDynamic) ? 'sizes can be pinned' : 'pinned';
  return (
    <Disclosure title="Inputs and outputs" note={note}>
      <Facts facts={summary.inputs.map(describe('Input'))} />
      {dynamic.length > 0 && <p class="muted">If you always use one size, pin it: more can then be folded away.</p>}
      {dynamic.map((port) => (
        <PinForm key={`${id} ${port.name}`} port={port} timed={raceOf(model)?.shapes[port.name]} />
      ))}
      <Facts facts={summary.outputs.map(describe('Output'))} />
    </Disclosure>
  );
}

function SpeedSettings({ model }: { model: Folded }): VNode {
  const race = raceOf(model);
  const counts = [1, 2, 4, 8].filter((count) => count <= Math.max(2, navigator.hardwareConcurrency));
  return (
    <Disclosure title="Timing" note={race && `on ${format.plural(race.threads, 'thread')}`}>
      <p class="muted">
        The model is run before and after folding, in turns. Both run on netfold's runtime, which is built for folded
        models.
      </p>
      <div class="row bottom">
        <Select
          label="Threads"
          value={String(race?.threads ?? threads.value)}
          options={Object.fromEntries(counts.map((count) => [count, String(count)]))}
          disabled={!crossOriginIsolated || isQueued('speed')}
          onChange={(count) => measureSpeed(Number(count))}
        />
        <Button disabled={isQueued('speed')} onClick={() => measureSpeed(race?.threads ?? threads.value)}>
          Measure again
        </Button>
      </div>
      {race?.threadsLimitedBecause && <Note>{format.sentence(race.threadsLimitedBecause)}</Note>}
    </Disclosure>
  );
}

function GoBack(): VNode | null {
  const { draft } = work.value.previous ?? {};
  if (!draft || (!draft.model && draft.examples.length === 0)) return null;
  return (
    <div>
      <Button look="link" icon={Undo2} disabled={jobs.value.length > 0} onClick={goBackToPrevious}>
        Back to {draft.model?.files[0]!.media.name ?? `your ${format.plural(draft.examples.length, 'example')}`}
      </Button>
    </div>
  );
}

export function ModelCard(): VNode {
  const folded = model.value;
  const [main, ...others] = folded?.files.map(({ media }) => media.name) ?? [];
  const open = (files: File[]): void => openModel(picked(files));
  return (
    <Section id="model" step={1} title="Your model">
      <Slot
        label="Model file"
        icon={Box}
        content={main}
        hint="ONNX, TFLite, PyTorch or .nfm, with any files that belong to it"
        action={folded ? 'Change' : 'Choose a file'}
        onFiles={open}
      />
      <ShapesForm />
      {others.length > 0 && <small>With {format.list(others)}</small>}
      {folded ? (
        <>
          <WarningNotes warnings={folded.warnings} />
          <VerificationNote verification={folded.report.verification} />
          <FoldingTable model={folded} />
          {folded.speed && 'failure' in folded.speed && (
            <Note tone="warn">It could not be timed. {folded.speed.failure}</Note>
          )}
          {!crossOriginIsolated && (
            <Note>
              Models run on one thread here: more need cross-origin isolation, and this host does not send the
              Cross-Origin-Opener-Policy and Cross-Origin-Embedder-Policy headers for it.
            </Note>
          )}
          <div>
            <TaskSettings task={folded.info.task} />
            <Ports model={folded} />
            <SpeedSettings model={folded} />
          </div>
        </>
      ) : (
        <p class="muted">
          It is folded at once: steps that can be merged are merged, and the answers stay the same. For a model from
          Hugging Face, drop its whole folder.
        </p>
      )}
      <GoBack />
    </Section>
  );
}
