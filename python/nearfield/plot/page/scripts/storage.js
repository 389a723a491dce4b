// The interface of the three storages of labels.

import { ObservableValue, Signal } from "./signal.js";

// A subclass defines `load()` and `save(change)`; see annotations.js for their data.
export class LabelStorage {
  loaded = new Signal(); // emits all annotations, at first and after an external change
  status = new ObservableValue({ text: "", isWarning: false });
  unsavedChanges = [];
}
