// Notifying the views of a change in the state.

export class Signal {
  #listeners = [];

  subscribe(listener) {
    this.#listeners.push(listener);
  }

  emit(argument) {
    for (const listener of this.#listeners) listener(argument);
  }
}

export class ObservableValue extends Signal {
  constructor(value) {
    super();
    this.value = value;
  }

  set(value) {
    if (value === this.value) return;
    this.value = value;
    this.emit(value);
  }
}

// Returns a function that schedules one call of `render` before the next paint.
export function batchByFrame(render) {
  let isScheduled = false;
  return () => {
    if (isScheduled) return;
    isScheduled = true;
    requestAnimationFrame(() => {
      isScheduled = false;
      render();
    });
  };
}
