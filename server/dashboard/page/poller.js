// Runs a task again and again, one run at a time, while the page is in view.

// A slow server or a long list gets this many times a run's length as rest.
const REST_FACTOR = 3;
const LONGEST_REST_MS = 60000;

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
      const earned = Math.min(REST_FACTOR * (performance.now() - start), LONGEST_REST_MS);
      const rest = this.#outdated ? 0 : Math.max(this.#periodMs, earned);
      this.#timer = setTimeout(() => this.runNow(), rest);
    }
  }
}
