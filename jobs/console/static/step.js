// A part of the page is drawn only when what it depends on has changed, and a late answer never replaces a newer one.

export class Step {
  key = "";
  /** @type {Promise<void>} */
  #running = Promise.resolve();

  /** @template T @param {unknown} depends @param {() => Promise<T>} load @param {(loaded: T) => void} show */
  run(depends, load, show) {
    const key = JSON.stringify(depends);
    if (key === this.key) return this.#running;
    this.key = key;
    /** @type {Promise<void>} */
    const running = load().then(
      (loaded) => (this.#running === running ? show(loaded) : undefined),
      (error) => {
        if (this.#running !== running) return;
        this.key = "";
        throw error;
      },
    );
    this.#running = running;
    return running;
  }
}
