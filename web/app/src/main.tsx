import { render } from 'preact';
import { App } from './app.js';
import { keepWork } from './state/storage.js';
import './styles/index.css';

/** Storage that does not answer must not keep the page blank. */
const PATIENCE_MILLISECONDS = 3000;

const late = new Promise((resolve) => setTimeout(resolve, PATIENCE_MILLISECONDS));
void Promise.race([keepWork(), late]).then(() => render(<App />, document.getElementById('app')!));

// Offline use is a bonus: without a service worker, as on plain HTTP, the page works all the same.
if (import.meta.env.PROD) navigator.serviceWorker?.register('service-worker.js').catch(() => undefined);
