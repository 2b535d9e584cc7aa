const SAVE_DELAY_MS = 300;

// Streamlit calls this on mounting, and again whenever the data changes.
export default function ({ data, parentElement, setStateValue }) {
  const part = (selector) => parentElement.querySelector(selector);
  const box = part("textarea");
  const showState = (text) => (part(".state").textContent = text);

  // `seen` is the stored text, then each text sent since that the server has yet to confirm.
  const state = (box.editorState ??= { document: null, seen: [], timer: 0 });
  const backupKey = () => `rejoinder-unsaved-${state.document}`;
  const unsaved = () => state.seen.length > 1 || box.value !== state.seen[0];
  const backUp = () =>
    sessionStorage.setItem(backupKey(), JSON.stringify({ text: box.value, seen: state.seen }));

  function save() {
    clearTimeout(state.timer);
    if (!unsaved()) return;
    setStateValue("edit", { document: state.document, text: box.value, seen: [...state.seen] });
    if (state.seen.at(-1) !== box.value) state.seen.push(box.value);
    backUp();
  }

  // A text area turns every line ending into a line feed.
  const stored = data.text.replace(/\r\n?/g, "\n");
  if (state.document !== data.document) {
    const branched = state.seen.indexOf(stored) > 0; // our edit became a new version
    if (branched) sessionStorage.removeItem(backupKey());
    state.document = data.document;
    if (!branched) {
      // Text typed just before a reload, or while the server was away.
      const backup = JSON.parse(sessionStorage.getItem(backupKey()));
      box.value = backup?.text ?? stored;
      state.seen = backup?.seen ?? [stored];
      showState("");
    }
    state.timer = setTimeout(save, SAVE_DELAY_MS);
  }
  if (box.value === stored) {
    if (unsaved()) showState("Saved");
    state.seen = [stored];
    sessionStorage.removeItem(backupKey());
  } else if (!unsaved()) {
    box.value = stored;
    state.seen = [stored];
  } else if (state.seen.includes(stored)) {
    state.seen = state.seen.slice(state.seen.indexOf(stored));
  }

  part(".label").textContent = data.label;
  part(".counter").textContent = data.counter;
  box.placeholder = data.placeholder;
  box.readOnly = data.readOnly;
  box.onblur = save;
  box.oninput = () => {
    showState(unsaved() ? "Not saved yet" : "Saved");
    if (unsaved()) backUp();
    else sessionStorage.removeItem(backupKey());
    clearTimeout(state.timer);
    state.timer = setTimeout(save, SAVE_DELAY_MS);
  };

  const copy = part("button");
  copy.hidden = !data.copyButton;
  copy.onclick = async () => {
    try {
      await navigator.clipboard.writeText(box.value);
      copy.textContent = "Copied";
      setTimeout(() => (copy.textContent = "Copy"), 2000);
    } catch {
      box.select();
      showState("The browser didn't allow copying. Press Ctrl+C or ⌘C.");
    }
  };
}
