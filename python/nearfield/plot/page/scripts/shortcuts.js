// The keys that work anywhere outside a text field.

import { addClickHandlers, addKeyHandlers, getElement } from "./dom.js";
import { CHOICE_COUNT } from "./label-panel.js";

export function connectShortcuts({ selection, activeRow }, table, panel, queue) {
  const help = getElement("help"), focusElement = (id) => () => getElement(id).focus();
  // There is no redo, so a key that is held down undoes only one change.
  const undoChange = ({ repeat }) => void (repeat || panel.undo());
  const shortcuts = {
    "/": () => {
      getElement("search").focus();
      getElement("search").select();
    },
    "?": () => help.showModal(),
    m: focusElement("map"),
    t: focusElement("table"),
    c: () => getElement("tree").querySelector('[tabindex="0"]')?.focus(),
    l: focusElement("label"),
    j: () => table.moveActiveRow(1),
    k: () => table.moveActiveRow(-1),
    n: () => queue?.skip(),
    z: undoChange,
    "Mod+z": (event) => !event.shiftKey && undoChange(event), // with Shift, it means redo
    Delete: () => panel.applyLabel(""),
    // A key that is held down would accept predictions that nobody has read.
    Enter: ({ target, repeat }) =>
      !target.matches("button, summary, #color") && void (repeat || panel.acceptPrediction()),
  };
  for (let index = 0; index < CHOICE_COUNT; index++) {
    shortcuts[index + 1] = ({ repeat }) => void (repeat || panel.applyChoice(index));
  }

  const isExploring = () => !help.open && !getElement("explorer").hidden;
  const handlers = Object.entries(shortcuts).map(([key, handler]) => [
    key,
    (event) => isExploring() && !event.target.matches("input") && handler(event),
  ]);
  addKeyHandlers(document, {
    ...Object.fromEntries(handlers),
    Escape: () => isExploring() && (activeRow.value < 0 ? selection.clear() : activeRow.set(-1)),
  });
  addClickHandlers({ "open-help": () => help.showModal(), "close-help": () => help.close() });
}
