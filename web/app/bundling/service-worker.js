// Keeps a copy of the whole page, so that it works offline after one visit.
/* global RELEASE */
const PREFIX = `netfold ${self.registration.scope} `;
const CACHE = PREFIX + RELEASE.version;
/** How long the host may take before the copy is used instead. */
const PATIENCE_MILLISECONDS = 3000;

async function store() {
  const cache = await caches.open(CACHE);
  await cache.addAll(RELEASE.urls.map((url) => new Request(url, { cache: 'no-cache' })));
}

// A new release takes over only once the old one's tabs are closed, so nothing needs the old files by now.
async function takeOver() {
  const outdated = (await caches.keys()).filter((name) => name.startsWith(PREFIX) && name !== CACHE);
  await Promise.all(outdated.map((name) => caches.delete(name)));
  await self.clients.claim();
}

/**
 * The host's whole answer, unless it fails or is late. A host may also hang after it has sent the headers.
 * @param {Request} request
 */
async function fetchInTime(request) {
  const response = await fetch(request, { signal: AbortSignal.timeout(PATIENCE_MILLISECONDS) });
  if (response.type === 'opaqueredirect') return response;
  if (!response.ok) throw new Error(`the host answered ${response.status}`);
  await response.clone().arrayBuffer();
  return response;
}

/** @param {Request} request */
async function answer(request) {
  const { origin, pathname } = new URL(request.url);
  const url = origin + pathname.replace(/\/index\.html$/, '/');
  const copy = await caches.match(url, { cacheName: CACHE, ignoreVary: true });
  if (!copy) return fetch(request);
  // Files under assets/ are named by their contents. For the others, the host may have something newer.
  if (url.startsWith(`${self.registration.scope}assets/`)) return copy;
  return fetchInTime(request).catch(() => copy);
}

self.addEventListener('install', (event) => event.waitUntil(store()));
self.addEventListener('activate', (event) => event.waitUntil(takeOver()));
self.addEventListener('fetch', (event) => {
  const { method, url } = event.request;
  if (method === 'GET' && url.startsWith(self.registration.scope)) event.respondWith(answer(event.request));
});
