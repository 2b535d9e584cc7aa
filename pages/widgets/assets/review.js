const KEYS = {
  a: "accept",
  A: "acceptAll",
  r: "reject",
  n: "next",
  p: "previous",
  f: "fix",
  i: "ignore",
  u: "undo",
  U: "redo",
  e: "edit",
  c: "copy",
};
const SIGNS = { accepted: "✓", rejected: "✗" };
const TYPING_PAUSE_MS = 1000; // after which typing is a new step to undo
const MAX_ROWS = 30;
const segmenter = new Intl.Segmenter();
const graphemes = (text) => [...segmenter.segment(text)].length;

// Call it again whenever the data changes. Returns what undoes its hold on the keyboard.
function review(data, parentElement, sendEdit) {
  const part = (selector) => parentElement.querySelector(selector);
  const button = (action) => part(`[data-do="${action}"]`);
  const showState = (text) => (part(".state").textContent = text);
  const box = part("textarea");
  const view = (box.review ??= {});

  // Every action works here at once. The server is then told the outcome, not the steps.
  function send(edit) {
    view.awaited = String(Math.random());
    const decisions = view.decided ? decisionsIn(view.marks, box.value, view.touched) : null;
    sendEdit({ ...edit, decisions, token: view.awaited });
  }
  // A text that only takes changes has nothing typed to protect from what another tab decided.
  if (!data.editable && view.awaited && view.awaited === data.token) box.saving.seen = [box.value];
  const decided = () => (view.decided ? { marks: view.marks, touched: [...view.touched] } : null);
  const saving = autosave(box, data, send, showState, decided);
  if (saving.replaced) Object.assign(view, { past: [], future: [], awaited: null, typedAt: 0 });
  if (saving.replaced || (box.value === saving.stored && [null, data.token].includes(view.awaited))) {
    if (view.marks?.suggestion !== data.suggestion) {
      view.current = null;
      // One that arrives is brought into sight, unless the user is typing.
      if (view.marks && !saving.replaced && !box.matches(":focus")) {
        requestAnimationFrame(() => part(".suggestion").scrollIntoView({ block: "center" }));
      }
    }
    Object.assign(view, { marks: marksFrom(data), awaited: null, decided: false, touched: new Set() });
    const { marks, touched } = saving.restored ?? {};
    if (marks && marks.suggestion === data.suggestion) Object.assign(view, { marks, decided: true, touched: new Set(touched) });
    else if (box.value !== saving.stored) followTyping(view.marks, saving.stored, box.value);
  }
  view.text = box.value;

  const changes = () => view.marks.changes.filter((change) => change.span);
  const pending = () => changes().filter((change) => change.status === "pending");
  const current = () => changes().find((c) => c.id === view.current) ?? pending()[0];
  const standing = () => view.marks.violations.filter((violation) => !violation.ignored);
  const fixable = () => standing().find((violation) => violation.fix);
  const ignorable = () => standing().find((violation) => violation.action !== "block");
  const blocked = () => standing().some((violation) => violation.action === "block");
  const snapshot = () => structuredClone({ text: view.text, marks: view.marks });

  function remember() {
    view.past.push(snapshot());
    view.future = [];
  }

  function commit() {
    Object.assign(view, { text: box.value, decided: true, typedAt: 0 });
    saving.changed();
    saving.save({ always: true });
    draw();
  }

  function step(work) {
    if (data.locked) return;
    remember();
    work();
    commit();
  }

  function travel(from, to) {
    if (data.locked || !from.length) return;
    to.push(snapshot());
    const before = view.marks.changes;
    ({ text: box.value, marks: view.marks } = from.pop());
    view.marks.changes.forEach((c, n) => c.status !== before[n]?.status && view.touched.add(c.id));
    view.current = null;
    commit();
  }

  function replace({ start, end }, text) {
    box.setRangeText(withLineFeeds(text), start, end);
    moveMarks(view.marks, start, end, withLineFeeds(text).length);
    return { start, end: start + withLineFeeds(text).length };
  }

  function setStatus(change, status) {
    if ((change.status === "accepted") !== (status === "accepted")) {
      change.span = replace(change.span, status === "accepted" ? change.suggested : change.original);
    }
    change.status = status;
    view.touched.add(change.id);
  }

  function decide(status) {
    const change = current();
    if (!change) return;
    step(() => {
      setStatus(change, status);
      view.current = pending().find((next) => next.span.start >= change.span.end)?.id;
    });
  }

  function move(by) {
    const all = changes();
    view.current = all.at((all.indexOf(current()) + by) % all.length)?.id;
    draw();
  }

  const actions = {
    accept: () => decide("accepted"),
    reject: () => decide("rejected"),
    acceptAll: () => pending().length && step(() => pending().forEach((c) => setStatus(c, "accepted"))),
    toggle(id) {
      view.current = id;
      const change = current();
      if (data.locked) return draw();
      step(() => setStatus(change, change.status === "accepted" ? "rejected" : "accepted"));
    },
    next: () => move(1),
    previous: () => move(-1),
    fix: (v = fixable()) => v && step(() => replace(v.fix, v.fix.text)),
    ignore: (v = ignorable()) => v && step(() => (v.ignored = !v.ignored)),
    undo: () => travel(view.past, view.future),
    redo: () => travel(view.future, view.past),
    edit: () => box.focus(),
    async copy() {
      saving.save({ always: !data.locked }); // so that a reload opens the version that was copied
      if (blocked()) return void showState("Blocked by a rule, so not copied.");
      try {
        await navigator.clipboard.writeText(box.value + data.suffix);
        button("copy").firstChild.textContent = "Copied";
        setTimeout(() => (button("copy").firstChild.textContent = "Copy"), 2000);
        return true;
      } catch {
        box.select();
        showState("The browser didn't allow copying. Press Ctrl+C or ⌘C.");
      }
    },
  };

  view.save = saving.save;
  view.actions = actions; // an element that outlives this call must not act on its data

  // Elements that are replaced between a press and its release would lose the click.
  function fill(selector, children) {
    const markup = element("div", "", ...children);
    if (markup.innerHTML !== part(selector).innerHTML) part(selector).replaceChildren(...markup.childNodes);
  }

  function violationRow(violation, index) {
    const words = box.value.slice(violation.start, violation.end);
    const named = violation.message.includes(`“${words.replace(/[.!]+$/, "").slice(0, 30)}`);
    const quoted = words.length < box.value.length && !named;
    const shortened = Array.from(words).slice(0, 60).join("").replace(/(?<=.{60})$/su, "…");
    const kind = violation.ignored ? "ignored" : violation.action;
    const heading = { ignored: "Ignored: ", block: "Blocked: " }[kind] ?? "";
    const text = `${quoted ? `“${shortened}” ` : ""}${violation.message}`;
    const row = element("li", kind, element("span", "", element("b", "", heading), text));
    row.title = violation.rule;
    const offer = (label, action, key) => {
      const made = element("button", "", element("span", "", label));
      if (key) made.append(" ", element("kbd", "", key));
      made.onclick = () => view.actions[action](view.marks.violations[index]);
      if (!data.locked) row.append(made);
    };
    if (violation.fix && !violation.ignored) offer("Fix", "fix", violation === fixable() && "F");
    if (violation.action !== "block") {
      offer(violation.ignored ? "Show again" : "Ignore", "ignore", violation === ignorable() && "I");
    }
    return row;
  }

  function changeElement(change) {
    const visible = (text) => withLineFeeds(text).replaceAll("\n", "↵\n");
    const made = element("span", `change ${change.status}`);
    if (change.original) made.append(element("del", "", visible(change.original)));
    if (change.suggested) made.append(element("ins", "", visible(change.suggested)));
    made.append(element("sup", "", (change.warning ? "⚠" : "") + (SIGNS[change.status] ?? "")));
    made.classList.toggle("current", change === current());
    made.title = change.reason;
    made.dataset.id = change.id;
    made.onclick = () => view.actions.toggle(change.id);
    return made;
  }

  function drawSuggestion() {
    const all = view.marks.changes;
    const count = (status) => all.filter((change) => change.status === status).length;
    const overwritten = all.filter((c) => !c.span && c.status === "pending").length;
    const change = current();
    part(".suggestion").hidden = !view.marks.suggestion;
    part(".suggestion").classList.toggle("first", !data.editable);
    part(".about").textContent = data.about;
    for (const piece of [".changes", ".suggestion .footer"]) part(piece).hidden = !all.length;
    fill(".changes", withChanges(box.value, changes(), changeElement));
    const place = part(".current");
    if (place && view.shown !== change.id) part(".changes").scrollTop = place.offsetTop - 80;
    view.shown = change?.id;
    part(".reason").textContent = change
      ? `Change ${change.id} of ${all.length}: ${change.reason}${change.warning ? `\n⚠ ${change.warning}` : ""}`
      : all.length
        ? "No change is left to decide. Click one to switch it."
        : "No changes to suggest.";
    part(".tally").textContent =
      `${count("accepted")} accepted, ${count("rejected")} rejected` +
      (overwritten ? `, ${overwritten} overwritten by your edits` : "");
    for (const action of ["accept", "reject"]) button(action).disabled = data.locked || !change;
    button("acceptAll").disabled = data.locked || !pending().length;
  }

  function draw() {
    // The server's count, as the platform counts, plus what was typed since.
    const typed = box.value === saving.stored ? 0 : graphemes(box.value) - graphemes(saving.stored);
    const length = Math.max(0, data.length + typed);
    const over = data.limit && length > data.limit;
    const [shown, limit, excess] = [length, data.limit, length - data.limit].map((n) => n.toLocaleString("en"));
    part(".counter").textContent = data.limit
      ? `${shown} of ${limit}${over ? ` (${excess} over)` : ""}`
      : `${shown} characters`;
    part(".counter").classList.toggle("over", Boolean(over));
    // The last space keeps a final empty line from collapsing.
    const doubts = box.value === saving.stored ? (data.doubts ?? []) : [];
    const lines = marksFrom({ ...data, violations: doubts }).violations.map((v) => ({ ...v, action: "log" }));
    part(".underlines").replaceChildren(...underlined(box.value, [...view.marks.violations, ...lines]), " ");
    fill(".violations", view.marks.violations.slice(0, MAX_ROWS).map(violationRow));
    button("edit").hidden = box.readOnly;
    button("undo").disabled = data.locked || !view.past.length;
    button("redo").hidden = !view.future.length;
    button("copy").disabled = blocked();
    drawSuggestion();
    view.onDraw?.();
  }

  part(".label").textContent = data.label;
  box.readOnly = data.locked || !data.editable;
  box.oninput = () => {
    if (Date.now() - view.typedAt > TYPING_PAUSE_MS) remember();
    followTyping(view.marks, view.text, box.value);
    Object.assign(view, { text: box.value, typedAt: Date.now() });
    saving.changed();
    draw();
  };
  box.onkeydown = (event) => {
    if (event.isComposing) return;
    if (event.key === "Escape") box.blur();
    const redoes = event.shiftKey ? "redo" : "undo";
    const action = { enter: "copy", z: redoes, y: "redo" }[event.key.toLowerCase()];
    if (action && (event.ctrlKey || event.metaKey) && !event.altKey) {
      event.preventDefault();
      actions[action]();
    }
  };
  for (const each of parentElement.querySelectorAll("[data-do]")) {
    each.onclick = () => actions[each.dataset.do]();
  }

  // On the way down, so that Streamlit's own R and C never see the key.
  window.removeEventListener("keydown", view.onKey, true);
  view.onKey = (event) => {
    const busy = !keysAreOurs(event) || view.paused?.();
    const action = KEYS[event.shiftKey ? event.key?.toUpperCase() : event.key?.toLowerCase()];
    if (!action || busy || !box.isConnected) return;
    event.preventDefault();
    event.stopPropagation();
    actions[action]();
  };
  window.addEventListener("keydown", view.onKey, true);
  draw();
  return () => window.removeEventListener("keydown", view.onKey, true);
}
