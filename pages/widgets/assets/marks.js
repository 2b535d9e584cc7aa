// Violations and changes, as spans that keep their place while the text is edited.

// The server counts code points, and a text area UTF-16 units.
function marksFrom(data) {
  const characters = Array.from(data.text);
  const at = (offset) => withLineFeeds(characters.slice(0, offset).join("")).length;
  const placed = (span) => span && { ...span, start: at(span.start), end: at(span.end) };
  return {
    suggestion: data.suggestion,
    violations: data.violations.map((each) => ({ ...placed(each), fix: placed(each.fix) })),
    changes: data.changes.map((each) => ({ ...each, span: placed(each.span) })),
  };
}

function decisionsIn(marks, text, touched) {
  const at = (offset) => Array.from(text.slice(0, offset)).length;
  const decided = marks.changes.filter((change) => touched.has(change.id));
  return {
    suggestion: marks.suggestion,
    statuses: Object.fromEntries(decided.map((change) => [change.id, change.status])),
    ignored: marks.violations.filter((v) => v.ignored).map((v) => [v.rule, at(v.start), at(v.end)]),
  };
}

// What the edit reached into loses its place.
function moveMarks(marks, start, end, length) {
  const shift = length - (end - start);
  const moved = (span) => {
    if (!span || (span.start < end && start < span.end)) return null;
    if (span.start < end) return span;
    return { ...span, start: span.start + shift, end: span.end + shift };
  };
  marks.violations = marks.violations.flatMap((v) =>
    moved(v) ? [{ ...moved(v), fix: moved(v.fix) }] : [],
  );
  for (const change of marks.changes) change.span = moved(change.span);
}

// One stretch of typing, pasting or deleting.
function followTyping(marks, before, after) {
  const shortest = Math.min(before.length, after.length);
  let start = 0;
  let tail = 0;
  while (start < shortest && before[start] === after[start]) start++;
  while (start + tail < shortest && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  moveMarks(marks, start, before.length - tail, after.length - tail - start);
}

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children); // strings become text, never markup
  return made;
}

function underlined(text, violations) {
  const shown = violations.filter((v) => !v.ignored);
  const cuts = [...new Set([0, text.length, ...shown.flatMap((v) => [v.start, v.end])])];
  return cuts.sort((a, b) => a - b).map((start, n) => {
    const piece = text.slice(start, cuts[n + 1] ?? start);
    const actions = shown.filter((v) => v.start <= start && start < v.end).map((v) => v.action);
    const gravest = ["block", "reask", "fix", "log"].find((action) => actions.includes(action));
    return gravest ? element("u", gravest, piece) : piece;
  });
}

function withChanges(text, changes, changeElement) {
  let done = 0;
  const pieces = changes.flatMap((change) => {
    const before = text.slice(done, change.span.start);
    done = change.span.end;
    return [before, changeElement(change)];
  });
  return [...pieces, text.slice(done)];
}
