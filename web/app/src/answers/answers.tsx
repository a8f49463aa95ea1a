// Each model's answer to one input, as people see it. Test and Most changed both show this.
import type { ComponentChildren, VNode } from 'preact';
import * as format from '../format.js';
import { Picture } from '../ui/picture.js';
import type { Preview, Run } from '../work/types.js';
import { Classes } from './classes.js';
import { Neighbours } from './neighbours.js';
import { Boxes, Mask } from './overlays.js';
import { Stream, Tensors } from './plots.js';
import { PictureSlider } from './slider.js';
import { Written } from './texts.js';
import { Timeline } from './timeline.js';

/** How much of a list is shown where there is little room. */
const FEW = 2;

function SideBySide<Item>(props: { run: Run; each: readonly Item[]; show: (item: Item, i: number) => VNode }): VNode {
  const { run, each, show } = props;
  return (
    <div class="side-by-side">
      {each.map((item, i) => (
        <div key={i} class="stack" role="group" aria-label={`Answer of ${run.names[i]}`}>
          <h3>{run.names[i]}</h3>
          {show(item, i)}
        </div>
      ))}
    </div>
  );
}

function WithInput({ input, file, children }: { input?: Preview; file?: File; children: ComponentChildren }): VNode {
  return (
    <div class={input?.kind === 'image' ? 'run image' : 'run'}>
      {input?.kind === 'image' && (
        <div class="overlaid" style={{ '--ratio': input.width / input.height }}>
          <Picture pixels={input.pixels} label="The input" />
        </div>
      )}
      {input?.kind === 'audio' && <Timeline seconds={input.seconds} recording={input} file={file} />}
      {input?.kind === 'text' && <blockquote>{input.text}</blockquote>}
      <div class="stack">{children}</div>
    </div>
  );
}

export function Answers({ run, isSmall = false, start }: { run: Run; isSmall?: boolean; start?: number }): VNode {
  const { drawing, input, subject, names, among } = run;
  const photo = input?.kind === 'image' ? input : undefined;
  const file = subject.media instanceof File ? subject.media : undefined;
  const most = isSmall ? FEW : undefined;
  // The Test step has the text in its box already.
  const beside = (content: VNode): VNode => (
    <WithInput input={input?.kind === 'text' && !isSmall ? undefined : input} file={file}>
      {content}
    </WithInput>
  );

  switch (drawing.kind) {
    case 'classify':
      return beside(
        <SideBySide
          run={run}
          each={drawing.each}
          show={(classes, i) => <Classes classes={classes.slice(0, most)} series={i === 0 ? 'before' : 'after'} />}
        />,
      );
    case 'detect':
      return <SideBySide run={run} each={drawing.each} show={(boxes) => <Boxes {...{ boxes, photo, isSmall }} />} />;
    case 'segment':
      return <SideBySide run={run} each={drawing.each} show={(mask) => <Mask {...mask} photo={photo} />} />;
    case 'image': {
      const outputs = drawing.each.map((pixels, i) => ({ name: names[i]!, pixels }));
      const inputs = photo && !drawing.isCropped ? [{ name: 'Input', pixels: photo.pixels }] : [];
      return <PictureSlider pictures={[...inputs, ...outputs]} isSmall={isSmall} />;
    }
    case 'embed':
      return beside(
        <>
          {isSmall ? (
            <small>Its nearest examples, by each model</small>
          ) : (
            <p class="muted">
              The answer is a vector of {format.count(drawing.length)} numbers. These of your examples have the nearest
              vectors, where 1 is the same.
            </p>
          )}
          <SideBySide
            run={run}
            each={drawing.each}
            show={(nearest) => <Neighbours nearest={nearest.slice(0, most)} among={among} />}
          />
        </>,
      );
    case 'stream': {
      const recording = input?.kind === 'audio' ? input : undefined;
      return <Stream {...drawing} {...{ names, isSmall, recording, file, start }} />;
    }
    case 'generate':
    case 'transcribe':
      return beside(<SideBySide run={run} each={drawing.each} show={(text) => <Written text={text} />} />);
    case 'tensors':
      return beside(<Tensors plots={drawing.plots} names={names} isSmall={isSmall} />);
  }
}
