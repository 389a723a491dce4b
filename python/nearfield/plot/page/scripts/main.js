// Loading the data, creating the shared state, and connecting the views to it.

import { BrowserStorage } from "./browser-storage.js";
import { connectClusterTree } from "./cluster-tree.js";
import { Dataset } from "./dataset.js";
import { getElement } from "./dom.js";
import { connectFacets } from "./facets.js";
import { connectLabelActions } from "./label-actions.js";
import { LabelPanel } from "./label-panel.js";
import { LabelStore } from "./label-store.js";
import { connectMapControls } from "./map-controls.js";
import { connectMapView } from "./map-view.js";
import { Predictions } from "./predictions.js";
import { RowQueue } from "./queue.js";
import { connectRowDetails } from "./row-details.js";
import { connectSearch } from "./search.js";
import { Selection } from "./selection.js";
import { ServerStorage } from "./server-storage.js";
import { connectShortcuts } from "./shortcuts.js";
import { ObservableValue, Signal } from "./signal.js";
import { connectStatusBar } from "./status-bar.js";
import { connectSummary } from "./summary.js";
import { RowTable } from "./table.js";
import { Viewport } from "./viewport.js";
import { WidgetStorage } from "./widget-storage.js";

function createStorage(host, dataset, selection) {
  if (host === "server") return new ServerStorage();
  if (host === "widget") return new WidgetStorage(selection);
  return new BrowserStorage(dataset.manifest.datasetId);
}

async function createState() {
  const { host } = document.body.dataset, dataset = await Dataset.load();
  const selection = new Selection(dataset.rowCount), columnChanged = new Signal();
  const store = new LabelStore(dataset, createStorage(host, dataset, selection), columnChanged);
  const predictions = host === "server" ? new Predictions(dataset, store, columnChanged) : null;
  await store.storage.load();
  const initialColumn = dataset.findColumn(dataset.manifest.color);
  const state = {
    dataset,
    selection,
    store,
    predictions,
    // The columns that change while the page is open, and the signal that emits a changed column.
    liveColumns: [store.column, predictions?.column, predictions?.confidenceColumn].filter(Boolean),
    columnChanged,
    viewport: new Viewport(dataset),
    activeRow: new ObservableValue(-1), // the open row
    colorColumn: new ObservableValue(
      store.labelCount && host === "file" ? store.column : initialColumn,
    ),
  };
  columnChanged.subscribe((column) => selection.refreshFilter(column));
  selection.subscribe((isUserChange) => isUserChange && state.activeRow.set(-1));
  predictions?.subscribe(() => showFirstPredictions(state, initialColumn));
  return state;
}

let hasShownPredictions = false;
function showFirstPredictions({ predictions, colorColumn }, initialColumn) {
  if (hasShownPredictions || !predictions.column.codes.some(Boolean)) return;
  hasShownPredictions = true;
  if (colorColumn.value === initialColumn) colorColumn.set(predictions.column);
}

function connectViews(state) {
  const table = new RowTable(state), queue = state.predictions && new RowQueue(state);
  const panel = new LabelPanel(state, table, queue);
  connectMapView(state);
  connectMapControls(state);
  connectClusterTree(state);
  connectFacets(state);
  connectRowDetails(state);
  connectLabelActions(state, panel);
  connectSummary(state);
  connectShortcuts(state, table, panel, queue);
  connectStatusBar(state, table);
  connectSearch(state);
}

try {
  connectViews(await createState());
} catch (error) {
  getElement("status").textContent = `Cannot open the map: ${error.message}`;
  throw error;
}
