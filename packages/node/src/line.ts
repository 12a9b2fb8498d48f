import { translated } from "./errors.js";

/** A value, or a promise of it where that takes waiting. */
export type Soon<T> = T | Promise<T>;

export function then<T, Next>(value: Soon<T>, next: (value: T) => Soon<Next>): Soon<Next> {
  return value instanceof Promise ? value.then(next) : next(value);
}

/**
 * Keeps a handle's native work in single file. So a busy store holds at most one of Node's pool
 * threads, and the event loop never meets a lock that such a thread is holding.
 */
export class Line {
  #last: Promise<unknown> = Promise.resolve();
  #waiting = 0;

  /** Whether work can be tried on the event loop now. */
  get isClear(): boolean {
    return this.#waiting === 0;
  }

  /** Does `work` in its turn, and reads the JSON that it gives. */
  async queue<T>(work: () => string | Promise<string>): Promise<T> {
    const turn = this.#last.then(work);
    this.#last = turn.then(ignore, ignore);
    this.#waiting++;
    try {
      return JSON.parse(await turn) as T;
    } catch (error) {
      throw translated(error);
    } finally {
      this.#waiting--;
    }
  }

  /** Answers `atOnce` where that can be done, and otherwise `later`. */
  take<T>(atOnce: () => string | null, later: () => Promise<string>): Soon<T> {
    if (!this.isClear) return this.queue(() => atOnce() ?? later());
    const answer = atOnce();
    return answer === null ? this.queue(later) : (JSON.parse(answer) as T);
  }
}

function ignore(): void {}
