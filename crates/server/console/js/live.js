/**
 * Keeps pages fresh. The stream of records only says that something changed; a page then reads
 * what it needs, at a pace that does not depend on how many records there are.
 */

import { open } from "./api.js";

/** @import { LogRecord } from "./types.js" */

const REST_MS = 400;
const RETRY_MS = 2000;
/** Expiry leaves no record, and a hidden tab has no stream. */
const TICK_MS = 30_000;
/** The server sends a comment far more often than this. */
const SILENCE_MS = 40_000;
/** Past this many records a second, polling costs a phone less than listening does. */
const FLOOD = 300;

/**
 * `null` stands for any number of records that were not seen.
 * @type {Set<(record: LogRecord | null) => void>}
 */
const watchers = new Set();

/**
 * Runs `load` now and after each record that `matters`: one at a time, and again if it fails.
 * @param {AbortSignal} signal
 * @param {object} job
 * @param {() => Promise<unknown>} job.load
 * @param {(record: LogRecord) => boolean} job.matters
 * @param {(error: unknown) => void} [job.failed]
 * @param {number} [job.restMs] the least time between two loads
 * @returns {() => void} asks for another load
 */
export function keepFresh(signal, { load, matters, failed, restMs = REST_MS }) {
  let isStale = false;
  let isRunning = false;
  async function refresh() {
    isStale = true;
    if (isRunning) return;
    isRunning = true;
    while (isStale && !signal.aborted) {
      isStale = false;
      const start = performance.now();
      try {
        await load();
        // A slow load rests longer, so that it never takes most of the page's or server's time.
        await sleep(Math.max(restMs, 2 * (performance.now() - start)));
      } catch (error) {
        failed?.(error);
        isStale = true;
        await sleep(RETRY_MS);
      }
    }
    isRunning = false;
  }
  const watcher = (/** @type {LogRecord | null} */ record) => {
    if (!record || matters(record)) refresh();
  };
  if (!signal.aborted) watchers.add(watcher);
  signal.addEventListener("abort", () => watchers.delete(watcher));
  refresh();
  return refresh;
}

/**
 * Listens to the server until `signal` ends it.
 * @param {AbortSignal} signal
 * @param {(isConnected: boolean) => void} report
 */
export async function listen(signal, report) {
  const ticking = setInterval(() => tell(null), TICK_MS);
  while (!signal.aborted) {
    // A browser gives one server six connections, so tabs in the background must hold none.
    while (document.hidden) await nextEvent(document, "visibilitychange");
    const attempt = new AbortController();
    const stop = () => attempt.abort();
    signal.addEventListener("abort", stop, { signal: attempt.signal });
    document.addEventListener("visibilitychange", stop, { signal: attempt.signal });
    try {
      if (!signal.aborted) await follow(attempt, () => report(true));
    } catch {
      if (!document.hidden && !signal.aborted) report(false);
    }
    stop();
    if (!document.hidden) await sleep(RETRY_MS);
  }
  clearInterval(ticking);
}

/**
 * Returns on a flood, and throws when the stream is lost.
 * @param {AbortController} attempt
 * @param {() => void} connected
 */
async function follow(attempt, connected) {
  const watch = () => setTimeout(() => attempt.abort(), SILENCE_MS);
  let watchdog = watch();
  const { body } = await open("records/stream", { signal: attempt.signal });
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  connected();
  tell(null);
  let [unfinished, second, seen] = ["", 0, 0];
  while (seen <= FLOOD) {
    const chunk = await reader?.read();
    clearTimeout(watchdog);
    if (!chunk || chunk.done) throw new Error("the stream ended");
    watchdog = watch();
    const lines = (unfinished + chunk.value).split("\n");
    unfinished = lines.pop() ?? "";
    const now = Math.floor(performance.now() / 1000);
    if (now !== second) [second, seen] = [now, 0];
    for (const line of lines) {
      if (line.startsWith("data:") && ++seen <= FLOOD) tell(JSON.parse(line.slice(5)));
    }
  }
  tell(null);
}

/** @param {LogRecord | null} record */
function tell(record) {
  for (const watcher of watchers) watcher(record);
}

/** @param {number} ms */
function sleep(ms) {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

/**
 * @param {EventTarget} target
 * @param {string} name
 */
function nextEvent(target, name) {
  return new Promise((resolve) => target.addEventListener(name, resolve, { once: true }));
}
