// Each action's name and key. The server says which of them apply to a post.
const ACTIONS = {
  send: ["Send", "S"],
  copy: ["Copy", "C"],
  posted: ["I posted this", "Y"],
  edit: ["Edit", "E"],
  givePoint: ["Give a point", "T"],
  like: ["Like", "L"],
  dismiss: ["Dismiss", "D"],
  more: ["More", "M"],
  draftPoint: ["Draft from my point"],
  draft: ["Draft a reply", "G"],
  variants: ["Three variants", "V"],
  write: ["Write it myself", "W"],
  improve: ["Improve", "1"],
  grammar: ["Grammar", "2"],
  simplify: ["Simplify", "3"],
  expand: ["Expand", "4"],
  rewrite: ["Rewrite as I say", "5"],
  templates: ["Templates", "6"],
  argument: ["The post's argument", "7"],
  roundtable: ["Roundtable", "8"],
  versions: ["Versions", "9"],
  compare: ["Side by side", "B"],
  unlink: ["Remove the link", "X"],
  thread: ["Make it a thread", "H"],
  keepPoint: ["Keep the point as a note", "⇧T"],
  keepReply: ["Save as a note"],
  disclose: ["Disclose AI help"],
  undisclose: ["Don't disclose AI help"],
  reject: ["Dismiss, and say why", "⇧D"],
  flag: ["Flag it for care again"],
  waive: ["This flag is wrong"],
  allow: ["Allow that for this post"],
  restore: ["Restore the post"],
  revive: ["Restore"],
  retract: ["Delete the reply"],
  unpost: ["I didn't post it"],
  next: ["Next post", "J"],
  previous: ["Previous post", "K"],
  evidence: ["Show the evidence", "O"],
  paste: ["Paste a post", "+"],
  undo: ["Undo a send, like or dismissal", "Z"],
  keys: ["These keys", "?"],
};
const OTHER_KEYS = [
  ["Send without asking again, or copy", "Ctrl ↵"],
  ["Leave the reply or the point", "Esc"],
  ["Fix, ignore a violation", "F I"],
  ["Accept, reject a change; accept all", "A R ⇧A"],
  ["Next, previous change", "N P"],
  ["Undo, redo in the reply", "U ⇧U"],
];
const ANYWHERE = ["next", "previous", "paste", "undo", "keys", "refresh", "removeExample"];
const ON_ANY_POST = ["copy", "edit", "givePoint", "more", "evidence"];
const LEAVING = ["dismiss", "like", "posted"];
const pointBackup = (post) => `rejoinder-unsaved-point-${post}`;
const READING_MS = 500; // a reply that has only just appeared has not been read

// Streamlit calls this on mounting, and again whenever the data changes.
export default function ({ data: sent, parentElement, setStateValue }) {
  const data = JSON.parse(sent.json);
  const root = parentElement.querySelector(".inbox");
  const part = (selector) => root.querySelector(selector);
  const state = (root.state ??= { jobs: [], blank: parentElement.querySelector(".review") });
  const queue = actsOf(root, data.receipt, setStateValue);
  const point = part("#point");
  const box = () => part(".reply textarea");
  const detail = () => data.details[state.id];
  const waitingFor = (...names) => queue.waiting.filter((act) => names.includes(act.name));
  const rows = () => data.rows.filter((row) => !waitingFor(...LEAVING).some((act) => act.post === row.id));
  state.blank.remove();

  function saveTyping() {
    clearTimeout(state.pointTimer);
    if (state.pointOf) queue.add({ name: "point", post: state.pointOf, text: point.value });
    sessionStorage.removeItem(pointBackup(state.pointOf));
    state.pointOf = null;
    box()?.review.save();
  }

  function open(id) {
    if (!id || id === state.id) return;
    saveTyping();
    queue.add({ name: "open", post: (state.id = id) });
    draw();
  }

  function tell(name, more = {}) {
    saveTyping();
    const at = rows().findIndex((row) => row.id === state.id);
    queue.add({ name, post: state.id, draft: detail()?.draft, text: box()?.value, terms: detail()?.terms, ...more });
    // The next post shows at once. If the server refuses, it opens this one again.
    if (LEAVING.includes(name)) state.id = rows()[Math.min(at, rows().length - 1)]?.id;
    draw();
  }

  function hasBeenRead() {
    const [reply, pane] = [box(), part(".scroll")].map((each) => each.getBoundingClientRect());
    const inView = reply.top >= Math.max(0, pane.top) && reply.bottom <= Math.min(innerHeight, pane.bottom) + 1;
    return inView && Date.now() - state.shownAt >= READING_MS;
  }

  const step = (by) => open(rows()[rows().findIndex((row) => row.id === state.id) + by]?.id);
  const local = {
    next: () => step(1),
    previous: () => step(-1),
    edit: () => {
      box().focus();
      box().selectionStart = box().value.length;
    },
    givePoint() {
      part(".asking").hidden = false;
      point.focus();
    },
    write: () => (box().value || box().readOnly ? tell("write") : box().focus()),
    async copy() {
      const id = state.id;
      if (await box().review.actions.copy()) state.copied = id;
      state.draw();
    },
    sendNow() {
      if (!detail().terms) return local.copy();
      if (detail().offered.includes("send")) tell(hasBeenRead() ? "sendNow" : "send");
    },
    draftAll: () => tell("draftAll", { others: detail().alike.map(([id]) => id) }),
    evidence: () => (part(".evidence").open = !part(".evidence").open),
    more() {
      part(".menu").hidden = !part(".menu").hidden;
      part(".menu button")?.focus();
    },
    keys: () => (part("dialog").open ? part("dialog").close() : part("dialog").showModal()),
  };

  function perform(name, more) {
    if (name !== "more") part(".menu").hidden = true;
    if (name === "write" && box().value) state.early = "";
    if (name.startsWith("draft")) point.blur();
    (local[name] ?? (() => tell(name, more)))();
  }

  function button(name, label = ACTIONS[name][0], key = ACTIONS[name]?.[1], className = "") {
    const made = element("button", className, element("span", "", label));
    if (key) made.append(" ", element("kbd", "", key));
    made.dataset.act = name;
    return made;
  }

  // Elements that are replaced between a press and its release would lose the click.
  function fill(selector, children) {
    const markup = element("div", "", ...children);
    if (markup.innerHTML !== part(selector).innerHTML) part(selector).replaceChildren(...markup.childNodes);
    part(selector).classList.toggle("unused", !children.length);
  }

  function drawList() {
    const hadFocus = part("ol").matches(":focus-within");
    const items = rows().map((row, at, all) => {
      const label = element("span", `status is-${row.state.replace(" ", "-")}`, row.label);
      const made = element("button", "row", element("b", "", row.who), label, element("span", "what", row.what));
      Object.assign(made, { tabIndex: row.id === state.id ? 0 : -1, ariaCurrent: String(row.id === state.id) });
      made.dataset.post = row.id;
      const alike = all.filter((other) => row.group && other.group === row.group);
      const heading = alike[1] && alike[0] === row ? [element("div", "group", `${alike.length} ask the same thing`)] : [];
      return element("li", alike[1] ? "grouped" : "", ...heading, made);
    });
    const beyond = data.waiting - data.rows.length;
    if (beyond > 0 && items.length >= 30) items.push(element("li", "group", "Any others are in Opportunities."));
    fill("ol", items);
    const current = part("[aria-current=true]");
    if (hadFocus) current?.focus({ preventScroll: true });
    if (current && state.scrolledTo !== state.id) {
      const [row, list] = [current, part("ol")].map((each) => each.getBoundingClientRect());
      part("ol").scrollTop += Math.min(0, row.top - list.top - 24) + Math.max(0, row.bottom - list.bottom);
    }
    state.scrolledTo = state.id;
    part(".waiting").textContent = beyond > 0 && items.length >= 30 ? data.waiting.toLocaleString("en") : rows().filter((row) => !["closed", "sending"].includes(row.state)).length;
    part("[data-act=refresh]").hidden = !data.connected;
    part("[data-act=removeExample]").hidden = !data.example;
  }

  function drawPost(post) {
    const turn = ([who, text]) => element("div", "turn", element("b", "", who), " ", text);
    const earlier = post.thread.slice(0, -2);
    const folded = element("details", "", element("summary", "", `Earlier in the thread: ${earlier.length}`), ...earlier.map(turn));
    const thread = JSON.stringify(post.thread);
    if (state.thread !== thread) fill(".thread", [...(earlier.length ? [folded] : []), ...post.thread.slice(-2).map(turn)]);
    state.thread = thread;
    part(".about-post").textContent = post.about;
    Object.assign(part("article a"), { href: post.url, hidden: !post.url });
    part(".text").textContent = post.text;
    part(".attachments").textContent = post.attachments;
    const notice = ([text, kind, act]) => element("div", `notice ${kind}`, element("span", "", text), ...(act ? [button(act)] : []));
    fill(".notices", post.notices.map(notice));
  }

  function drawPoint(post, arrived) {
    const unsaved = waitingFor("point").findLast((act) => act.post === state.id);
    const stored = unsaved?.text ?? post.point;
    if (arrived || (!state.pointOf && spaced(point.value) !== spaced(stored))) point.value = stored;
    const typedBeforeReload = arrived ? sessionStorage.getItem(pointBackup(state.id)) : null;
    if (typedBeforeReload !== null) {
      point.value = typedBeforeReload;
      point.oninput();
    }
    point.maxLength = data.longestPoint;
    part(".asking").hidden = !(post.needsPoint || point.value || point.matches(":focus"));
    part(".asking").classList.toggle("wanted", post.needsPoint);
    part(".asking label").textContent = post.needsPoint
      ? "Your notes don't answer this. What do you want to say?"
      : "Your point. Enter drafts from it.";
    const others = post.alike.map(([, text]) => element("div", "", `Also asked: ${text}`));
    const all = others.length ? [button("draftAll", `Draft ${others[1] ? `all ${others.length + 1}` : "both"} from it`, "⇧↵")] : [];
    const keep = post.point && post.offered.includes("keepPoint") ? [button("keepPoint", undefined, undefined, "quiet")] : [];
    fill(".alike", [...others, ...all, ...keep]);
  }

  function drawReply(post, arrived) {
    if (arrived) {
      state.release?.();
      part(".reply").replaceChildren(state.blank.cloneNode(true));
      part(".scroll").scrollTop = 0;
    }
    const [id, before] = [state.id, box().value];
    const label = [post.review.label, post.version].filter(Boolean).join(" · ");
    const given = { ...post.review, doubts: post.doubts };
    state.release = review(given, part(".reply"), (edit) => root.acts.add({ name: "edit", post: id, ...edit }));
    part(".reply label").textContent = label;
    box().ariaLabel = post.review.label;
    Object.assign(box().review, { onDraw: () => state.drawBar(), paused: () => state.paused() });
    if (arrived || before !== box().value) state.shownAt = Date.now();
    if (state.early !== undefined && !waitingFor("write").length) {
      box().focus();
      if (state.early) document.execCommand("insertText", false, state.early);
      state.early = undefined;
    }
    const variant = ([version, text]) => {
      const made = element("button", "", text);
      Object.assign(made.dataset, { act: "choose", version });
      return made;
    };
    fill(".variants", post.variants.map(variant));
    fill(".parts", post.parts.map((text, at, all) => element("div", "turn", element("b", "", `${at + 1} of ${all.length}`), " ", element("span", "", text))));
    part(".evidence").hidden = !post.source;
    part(".evidence summary").textContent = post.source;
    // The server has escaped every text in it.
    if (state.evidence !== post.evidence) part(".evidence div").innerHTML = state.evidence = post.evidence;
  }

  function drawBar() {
    const post = detail();
    if (!post || !box()) return;
    const can = (name) => post.offered.includes(name);
    const written = box().value.trim();
    const pointed = post.needsPoint && !box().review.past.length;
    const finish = can("send") ? "send" : can("posted") && (state.copied === state.id ? "posted" : "copy");
    const primary = (pointed && can("draft") && "draftPoint") || (written ? finish : can("draft") && "draft");
    const beside = [
      written && !can("send") && can("posted") && (primary === "copy" ? "posted" : "copy"),
      written && can("send") && (primary === "send" ? can("posted") && "posted" : "send"),
      !box().readOnly && "edit",
      can("dismiss") && !pointed && "givePoint",
      ...["like", "dismiss", "retract", "unpost"].filter(can),
    ].filter(Boolean);
    const label = (name) => (name === "draft" && post.draft ? "Draft again" : name === "copy" && state.copied === state.id ? "Copied" : undefined);
    const shown = (name, className) => button(name, label(name), undefined, className);
    fill(".buttons", [...(primary ? [shown(primary, "primary")] : []), ...beside.map((name) => shown(name)), shown("more")]);
    const rest = Object.keys(ACTIONS).filter((name) => (can(name) && (name !== "keepPoint" || post.point)) || (name === "copy" && written));
    fill(".menu", rest.filter((name) => name !== primary && !beside.includes(name) && !["send", "posted"].includes(name)).map((name) => shown(name)));
    part(".terms").textContent = waitingFor("send", "sendNow").length ? "One moment…" : written && can("send") ? post.terms : "";
  }

  function drawJobs() {
    const said = (job) => `${job.message}${job.fraction === null ? "…" : ` (${Math.round(100 * job.fraction)}%)`}`;
    const own = state.jobs.find((job) => job.post === state.id);
    part(".behind").textContent = state.jobs.filter((job) => !job.post).map(said).join("\n");
    part(".working").hidden = !detail()?.working;
    part(".working [role=status]").textContent = own ? said(own) : "Waiting to start…";
    part(".partial").textContent = own?.text ? `${own.text} ▍` : "";
  }

  function draw() {
    const post = detail();
    drawList();
    part(".failure").textContent = data.error;
    part(".empty").hidden = Boolean(state.id);
    part(".scroll").hidden = part(".bar").hidden = !post;
    const arrived = state.drawn !== state.id;
    if (post) {
      drawPost(post);
      drawPoint(post, arrived);
      drawReply(post, arrived);
      drawBar();
    } else {
      state.release?.();
      part(".reply").replaceChildren();
    }
    state.drawn = post && state.id;
    root.dataset.open = state.drawn ?? "";
    drawJobs();
  }

  function onKey(event) {
    if (!root.isConnected || !event.key) return;
    if (state.paused() && !part("dialog").open && keysAreOurs(event)) {
      // The first letters of a reply whose box is on its way.
      const typed = state.early !== undefined && [...event.key].length === 1;
      if (typed) state.early += event.key;
      if (typed || ["Enter", " "].includes(event.key)) return void (event.preventDefault(), event.stopImmediatePropagation());
    }
    const inside = event.composedPath().includes(root);
    const pressed = /^[a-z]$/i.test(event.key) ? (event.shiftKey ? "⇧" : "") + event.key.toUpperCase() : event.key;
    let name = Object.keys(ACTIONS).find((each) => ACTIONS[each][1] === pressed);
    if (pressed === "Escape" && !part(".menu").hidden) name = "more";
    else if (pressed === "Enter" && (event.ctrlKey || event.metaKey)) {
      const elsewhere = document.querySelector("[role=dialog]") || event.composedPath()[0] === point || (!inside && event.target !== document.body && event.target.matches("input, textarea"));
      if (elsewhere || !detail()) return;
      name = "sendNow";
    } else if (!name || !keysAreOurs(event)) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    const applies = ANYWHERE.includes(name) || (detail() && (["sendNow", ...ON_ANY_POST].includes(name) || detail().offered.includes(name)));
    const repeated = event.repeat && !["next", "previous"].includes(name);
    const anyway = part("dialog").open ? name === "keys" : name === "undo" && !waitingFor("send", "paste").length;
    if (applies && !repeated && (!state.paused() || anyway)) perform(name);
  }

  // Until a dialog or a blank reply has come, a key may be meant for that.
  state.paused = () => part("dialog").open || waitingFor("write", "send", "sendNow", "paste", "undo").length > 0;
  Object.assign(state, { draw, drawBar });
  root.onclick = (event) => {
    const pressed = event.target.closest("[data-act], [data-post]");
    if (!pressed) return void (part(".menu").hidden = true);
    // A double click's second half would land on the post that took this one's place.
    if (pressed.dataset.post) open(pressed.dataset.post);
    else if (event.detail < 2) perform(pressed.dataset.act, { version: pressed.dataset.version });
    if (event.detail) pressed.blur(); // or a later Enter would press it again, for another post
  };
  point.oninput = () => {
    sessionStorage.setItem(pointBackup((state.pointOf = state.id)), point.value);
    clearTimeout(state.pointTimer);
    state.pointTimer = setTimeout(saveTyping, SAVE_DELAY_MS);
  };
  point.onblur = saveTyping;
  point.onkeydown = (event) => {
    if (event.isComposing) return;
    if (event.key === "Escape") point.blur();
    if (event.key === "Enter") perform(event.shiftKey ? "draftAll" : "draftPoint");
  };
  window.removeEventListener("rejoinder-progress", state.onProgress);
  state.onProgress = (event) => {
    state.jobs = event.detail;
    drawJobs();
  };
  window.addEventListener("rejoinder-progress", state.onProgress);
  const keys = [...Object.values(ACTIONS).filter(([, key]) => key), ...OTHER_KEYS];
  fill("dl", keys.map(([label, key]) => element("div", "", element("dt", "", label), element("dd", "", key))));

  if (!queue.waiting.length && state.id !== data.open) {
    saveTyping();
    state.id = data.open;
  }
  const stopListening = listenForKeys(state, onKey);
  draw();
  return () => {
    stopListening();
    state.release?.();
    window.removeEventListener("rejoinder-progress", state.onProgress);
  };
}
