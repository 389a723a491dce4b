// The anywidget view. It runs the page in a sandboxed frame, so that the styles and keys of the
// page and the notebook do not interfere, and relays messages between that frame and the model.

function render({ model, el }) {
  const frame = document.createElement("iframe");
  frame.title = "Map";
  frame.sandbox = "allow-scripts allow-downloads allow-modals";
  frame.style = "width: 100%; border: 1px solid #8884; box-sizing: border-box";
  let isRelaying = false;

  const send = (message) => isRelaying || frame.contentWindow?.postMessage(message, "*");
  const sendAnnotations = () => send({ annotations: model.get("_annotations") });
  function sendSelection() {
    const view = model.get("_selection");
    const bytes = view?.buffer.slice(view.byteOffset, view.byteOffset + view.byteLength);
    send({ selection: bytes ? new Uint32Array(bytes) : null });
  }

  function relayMessage({ source, data: { isReady, annotations, selection } }) {
    if (source !== frame.contentWindow) return;
    if (isReady) {
      sendSelection();
      return sendAnnotations();
    }
    isRelaying = true;
    if (annotations) model.set("_annotations", annotations);
    else model.set("_selection", selection && new DataView(selection.buffer));
    isRelaying = false;
    model.save_changes();
  }

  const updateHeight = () => frame.style.height = `${model.get("height")}px`;
  window.addEventListener("message", relayMessage);
  model.on("change:_annotations", sendAnnotations);
  model.on("change:_selection", sendSelection);
  model.on("change:height", updateHeight);
  updateHeight();
  frame.srcdoc = new TextDecoder().decode(model.get("_page"));
  el.append(frame);
  return () => window.removeEventListener("message", relayMessage);
}

export default { render };
