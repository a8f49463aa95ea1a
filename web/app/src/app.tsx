import { Moon, ScanSearch, ShieldCheck, Sparkles, Sun } from 'lucide-preact';
import { writesText } from 'netfold/data';
import type { VNode } from 'preact';
import { isQueued } from './state/queue.js';
import { trySample } from './state/sample.js';
import { model, variant } from './state/store.js';
import { theme, toggleTheme } from './state/theme.js';
import { Dock } from './steps/dock.js';
import { DropZone } from './steps/drop-zone.js';
import { ExamplesCard } from './steps/examples.js';
import { InsideCard } from './steps/inside.js';
import { ModelCard } from './steps/model.js';
import { QuantizeCard } from './steps/quantize.js';
import { ResultCard } from './steps/result.js';
import { StorageNote, Unsaved } from './steps/storage.js';
import { TakeCard } from './steps/take.js';
import { TestCard } from './steps/test.js';
import { WritingCard } from './steps/writing.js';
import { Button } from './ui/controls.js';

function TopBar(): VNode {
  const dark = theme.value === 'dark';
  return (
    <header class="top-bar">
      <span class="brand">
        <img src="icon.svg" alt="" width={26} height={26} />
        netfold
      </span>
      {model.value && (
        <nav aria-label="Steps">
          <a href="#model">Set up</a>
          {variant.value && <a href="#result">Result</a>}
          <a href="#inside">Inside</a>
          <a href="#test">Test</a>
          <a href="#take">Take</a>
        </nav>
      )}
      <span class="promise">
        <ShieldCheck size={16} aria-hidden /> Nothing leaves this device
      </span>
      <Button
        look="quiet"
        icon={dark ? Sun : Moon}
        label={`Use the ${dark ? 'light' : 'dark'} theme`}
        onClick={toggleTheme}
      />
    </header>
  );
}

function Welcome(): VNode {
  return (
    <div class="welcome">
      <h1>Make your neural network smaller and faster</h1>
      <p>
        Drop a model and a few examples anywhere on this page. netfold shrinks it, shows what that cost and gained, and
        gives you a file to run on the web. It all happens in your browser.
      </p>
      <div class="row">
        <Button look="primary" icon={Sparkles} disabled={isQueued('model')} onClick={() => trySample('classifier')}>
          Try the sample
        </Button>
        <Button look="large" icon={ScanSearch} disabled={isQueued('model')} onClick={() => trySample('detector')}>
          Try a detector
        </Button>
      </div>
    </div>
  );
}

export function App(): VNode {
  const folded = model.value;
  return (
    <>
      <TopBar />
      <main>
        {folded ? <h1 class="unseen">netfold</h1> : <Welcome />}
        <Unsaved />
        <div class="set-up">
          <ModelCard />
          <ExamplesCard />
          <QuantizeCard />
        </div>
        {variant.value && <ResultCard variant={variant.value} />}
        {folded && <InsideCard model={folded} />}
        {folded && (writesText(folded.info.task) ? <WritingCard model={folded} /> : <TestCard model={folded} />)}
        {folded && <TakeCard />}
      </main>
      <footer>
        <StorageNote />
        <a href="licences.txt" target="_blank">
          Licences
        </a>
      </footer>
      <Dock />
      <DropZone />
    </>
  );
}
