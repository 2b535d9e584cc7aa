// What the user did, in order. Each act is sent until the server says that it is done, since
// Streamlit keeps only the last of several quick messages.
function actsOf(owner, { place, done }, setStateValue) {
  const queue = (owner.acts ??= { waiting: [], place });
  queue.waiting.splice(0, queue.waiting.findIndex((act) => act.id === done) + 1);
  queue.add = (act) => {
    queue.waiting.push({ ...act, place, id: crypto.randomUUID() });
    setStateValue("acts", [...queue.waiting]);
  };
  // After a restart or a change of profile, only what was typed is worth saying again.
  if (queue.place !== place) {
    queue.place = place;
    for (const act of queue.waiting.splice(0)) if (["edit", "point"].includes(act.name)) queue.add(act);
  }
  return queue;
}

// As the server keeps a point.
const spaced = (text) => text.trim().replace(/\s+/g, " ");
