const SAVE_DELAY_MS = 300;

// A text area turns every line ending into a line feed.
const withLineFeeds = (text) => text.replace(/\r\n?/g, "\n");

// Keeps a text area and the server's copy in step. Call it again whenever the data changes.
// What `beside` gives is backed up with the text, and comes back as `restored`.
function autosave(box, data, send, showState, beside = () => null) {
  // `seen` is the stored text, then each text sent since that the server has yet to confirm.
  const state = (box.saving ??= { document: null, seen: [], timer: 0 });
  const backupKey = () => `rejoinder-unsaved-${state.document}`;
  const unsaved = () => state.seen.length > 1 || box.value !== state.seen[0];
  const backUp = () =>
    sessionStorage.setItem(backupKey(), JSON.stringify({ text: box.value, seen: state.seen, beside: beside() }));

  function save({ always = false } = {}) {
    clearTimeout(state.timer);
    if (!unsaved() && !always) return;
    send({ document: state.document, text: box.value, seen: [...state.seen] });
    if (state.seen.at(-1) !== box.value) state.seen.push(box.value);
    if (unsaved()) backUp();
  }

  function changed() {
    state.waiting = unsaved();
    showState(state.waiting ? "Not saved yet" : "Saved");
    if (unsaved()) backUp();
    else sessionStorage.removeItem(backupKey());
    clearTimeout(state.timer);
    state.timer = setTimeout(save, SAVE_DELAY_MS);
  }

  const stored = withLineFeeds(data.text);
  let [replaced, restored] = [false, null];
  if (state.document !== data.document) {
    const branched = state.seen.indexOf(stored) > 0; // our edit became a new version
    if (branched) sessionStorage.removeItem(backupKey());
    else if (state.document && state.seen.at(-1) !== box.value) save(); // the last keystrokes
    state.document = data.document;
    if (!branched) {
      // Text typed just before a reload, or while the server was away.
      const backup = JSON.parse(sessionStorage.getItem(backupKey()));
      box.value = backup?.text ?? stored;
      state.seen = backup?.seen ?? [stored];
      [replaced, restored] = [true, box.value === stored ? null : backup?.beside];
      showState("");
    }
    state.timer = setTimeout(save, SAVE_DELAY_MS);
  }
  if (box.value === stored) {
    if (unsaved() || state.waiting) showState("Saved");
    Object.assign(state, { seen: [stored], waiting: false });
    sessionStorage.removeItem(backupKey());
  } else if (!unsaved() || (box.value === data.saved && box.value === state.seen.at(-1))) {
    // Another tab changed it, or the server merged that tab's text with ours.
    const { selectionStart, selectionEnd } = box;
    if (state.waiting) showState("Saved");
    box.value = stored;
    box.setSelectionRange(selectionStart, selectionEnd);
    Object.assign(state, { seen: [stored], waiting: false });
    sessionStorage.removeItem(backupKey());
    replaced = true;
  } else if (state.seen.includes(stored)) {
    state.seen = state.seen.slice(state.seen.indexOf(stored));
  }

  box.placeholder = data.placeholder;
  box.onblur = () => save();
  box.oninput = changed;
  return { stored, replaced, restored, save, changed };
}
