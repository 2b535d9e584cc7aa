// Not while the user types, holds a modifier, or has a dialog open.
function keysAreOurs(event) {
  const [target] = event.composedPath();
  const typing = target.matches?.("input:not([type=checkbox]), textarea:read-write, select, [contenteditable]");
  const modified = event.ctrlKey || event.metaKey || event.altKey;
  return Boolean(event.key) && !typing && !modified && !document.querySelector("[role=dialog]");
}

// On the way down, so that Streamlit's own shortcuts never see a key that we take.
function listenForKeys(owner, onKey) {
  window.removeEventListener("keydown", owner.onKey, true);
  window.addEventListener("keydown", (owner.onKey = onKey), true);
  return () => window.removeEventListener("keydown", owner.onKey, true);
}
