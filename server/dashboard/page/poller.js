// Runs a task again and again, one run at a time, while the page is in view.

// The rest grows with a run's length, which spares a slow server or one with a long list: after a
// run of this long, it is twice the period.
const SLOW_RUN_MS = 500;
const LONGEST_REST_MS = 30000;

export class Poller {
  #task;
  #periodMs;
  #timer = 0;
  #running = false;
  #outdated = false;

  /**
   * @param {(outdated: () => boolean) => Promise<void>} task Once `outdated()`, what it has fetched
   *     is no longer wanted, and another run follows at once.
   * @param {number} periodMs The least rest between runs.
   */
  constructor(task, periodMs) {
    this.#task = task;
    this.#periodMs = periodMs;
    document.addEventListener('visibilitychange', () => this.runNow());
  }

  async runNow() {
    this.#outdated = this.#running;
    if (this.#running || document.hidden) return;
    clearTimeout(this.#timer);
    this.#running = true;
    const start = performance.now();
    try {
      await this.#task(() => this.#outdated);
    } finally {
      this.#running = false;
      const earned = this.#periodMs * (1 + (performance.now() - start) / SLOW_RUN_MS);
      const rest = this.#outdated ? 0 : Math.min(earned, LONGEST_REST_MS);
      this.#timer = setTimeout(() => this.runNow(), rest);
    }
  }
}
