const LOOK_MS = 50;

// streamlit-ace has no settings for these, and each of them changes what was typed.
const AS_TYPED = {
  enableBasicAutocompletion: false,
  enableLiveAutocompletion: false,
  enableSnippets: false,
  enableAutoIndent: false,
  behavioursEnabled: false,
  readOnly: false,
};

// Ace, with as much of a text area's interface as autosave needs.
function asBox(frame, editor, language) {
  // A session of our own: streamlit-ace listens to the first, and reports too late to rely on.
  editor.setSession(frame.ace.createEditSession("", `ace/mode/${language}`));
  editor.setOptions({ ...AS_TYPED, wrap: true, useWorker: false, newLineMode: "unix" });
  const { session } = editor;
  const at = (index) => session.doc.indexToPosition(index);
  let replacing = false;
  const box = {
    editor,
    get value() {
      return session.getValue();
    },
    set value(text) {
      replacing = true;
      session.setValue(text);
      replacing = false;
    },
    get selectionStart() {
      return session.doc.positionToIndex(editor.getSelectionRange().start);
    },
    get selectionEnd() {
      return session.doc.positionToIndex(editor.getSelectionRange().end);
    },
    setSelectionRange: (start, end) => session.selection.setRange({ start: at(start), end: at(end) }),
  };
  session.on("change", () => replacing || box.oninput());
  editor.on("blur", () => box.onblur());
  // Ace takes Tab for indenting, which would trap someone who has only a keyboard.
  const letPass = (event) => event.key === "Tab" && event.stopImmediatePropagation();
  frame.addEventListener("keydown", letPass, true);
  return box;
}

// Streamlit calls this on mounting, and again whenever the data changes.
export default function ({ data: sent, parentElement, setStateValue }) {
  const data = JSON.parse(sent.json);
  const held = (parentElement.held ??= {});
  const status = parentElement.querySelector(".state");
  const keepInStep = () =>
    autosave(
      held.box,
      data,
      (edit) => setStateValue("edit", edit),
      (text) => (status.textContent = text),
    );

  // The frame loads in its own time, and Streamlit may replace it.
  function look() {
    const frame = document.querySelector(`.st-key-${data.frame} iframe`)?.contentWindow;
    const editor = frame?.document.querySelector(".ace_editor")?.env?.editor;
    if (!editor || editor === held.box?.editor) return;
    held.box = asBox(frame, editor, data.language);
    keepInStep();
  }

  // An edit that arrived as another document was opened must not come back from its backup.
  const backupKey = `rejoinder-unsaved-${data.arrived?.document}`;
  if (data.arrived && JSON.parse(sessionStorage.getItem(backupKey))?.text === data.arrived.text) {
    sessionStorage.removeItem(backupKey);
  }
  if (held.box) keepInStep();
  clearInterval(held.timer);
  const timer = (held.timer = setInterval(look, LOOK_MS));
  const leave = () => held.box?.onblur();
  removeEventListener("beforeunload", held.leave);
  addEventListener("beforeunload", (held.leave = leave));
  return () => {
    clearInterval(timer);
    removeEventListener("beforeunload", leave);
  };
}
