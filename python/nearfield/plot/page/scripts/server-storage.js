// Storing labels through the server of `nearfield annotate`.

import { applyChanges, listLabelPairs } from "./annotations.js";
import { showMessage } from "./dom.js";
import { ObservableValue } from "./signal.js";
import { LabelStorage } from "./storage.js";

const RETRY_DELAY = 2000; // milliseconds
const SAVED = { text: "saved on disk.", isWarning: false };
const SAVING = { text: "saving…", isWarning: false };
const REJECTED_STATUSES = [400, 413];

// Sends a POST if there is a `body`. An error has the HTTP `status`, if the server responded.
export async function requestJson(path, body) {
  const token = new URLSearchParams(location.search).get("token");
  const response = await fetch(`api/${path}`, {
    method: body ? "POST" : "GET",
    headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
    body: body && JSON.stringify(body),
  });
  const content = await response.json();
  if (!response.ok) throw Object.assign(new Error(content.error), { status: response.status });
  return content;
}

export class ServerStorage extends LabelStorage {
  revision = new ObservableValue(-1); // of the last acknowledged change

  async load() {
    let state; // outdated if a change was acknowledged during the request
    do state = await requestJson("state"); while (state.revision < this.revision.value);
    this.outputName = state.output;
    this.loaded.emit(applyChanges(state, this.unsavedChanges));
    this.revision.set(state.revision);
    if (!this.unsavedChanges.length) this.status.set(SAVED);
  }

  save(change) {
    if (this.unsavedChanges.push(change) === 1) this.#sendChanges();
  }

  // Sends the changes in order. Each stays in the queue until the server accepts or rejects it.
  async #sendChanges() {
    this.status.set(SAVING);
    let isOutdated = false;
    while (this.unsavedChanges.length) {
      const [{ labels, clusterNames, isRandom = false }] = this.unsavedChanges;
      try {
        const { revision } = labels
          ? await requestJson("labels", { changes: listLabelPairs(labels), isRandom })
          : await requestJson("cluster-names", { changes: clusterNames });
        isOutdated ||= revision > this.revision.value + 1; // another tab has made changes
        this.revision.set(Math.max(revision, this.revision.value));
      } catch (error) {
        if (!REJECTED_STATUSES.includes(error.status)) {
          await this.#waitForRetry(error);
          continue;
        }
        showMessage(`The change was rejected: ${error.message}`, true);
        isOutdated = true;
      }
      this.unsavedChanges.shift();
    }
    if (isOutdated) await this.#reloadState();
    else this.status.set(SAVED);
  }

  #reloadState() {
    return this.load().catch((error) =>
      showMessage(`Cannot load the labels: ${error.message}`, true)
    );
  }

  #waitForRetry(error) {
    const cause = error.status ? error.message : "the server does not respond";
    const text = `not all saved: ${cause}. Download them, and import them after a restart.`;
    this.status.set({ text, isWarning: true });
    return new Promise((resolve) => setTimeout(resolve, RETRY_DELAY));
  }
}
