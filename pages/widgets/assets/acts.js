// What the user did, in order. Each act is sent until the server says that it is done, since
// Streamlit keeps only the last of several quick messages.
function actsOf(owner, [lastDone], setStateValue) {
  const queue = (owner.acts ??= { waiting: [] });
  queue.waiting.splice(0, queue.waiting.findIndex((act) => act.id === lastDone) + 1);
  queue.add = (act) => {
    queue.waiting.push({ ...act, id: crypto.randomUUID() });
    setStateValue("acts", [...queue.waiting]);
  };
  return queue;
}

// As the server keeps a point.
const spaced = (text) => text.trim().replace(/\s+/g, " ");
