// A list of posts. Streamlit calls this on mounting, and again whenever the data changes.
export default function ({ data: sent, parentElement, setStateValue }) {
  const data = JSON.parse(sent.json);
  const part = (selector, within = parentElement) => within.querySelector(selector);
  const list = part(".cards");
  const typed = (list.typed ??= { points: {}, timer: 0 });
  const ticks = () => [...list.querySelectorAll(".tick:not([hidden]) input")];
  const ticked = () => ticks().filter((tick) => tick.checked);
  const queue = actsOf(list, data.receipt, setStateValue);

  function act(name, posts) {
    savePoints();
    queue.add({ name, posts });
    // At once, so that the next key meets the next card.
    if (["Dismiss", "Like"].includes(name)) draw();
  }

  function savePoints() {
    clearTimeout(typed.timer);
    for (const [post, text] of Object.entries(typed.points)) queue.add({ name: "point", post, text });
    typed.points = {};
  }

  function showSelection() {
    const count = ticked().length;
    part(".several").hidden = !ticks().length;
    part(".all span").textContent = count ? "Select none" : "Select all shown";
    part(".dismiss-ticked").hidden = !count;
    part(".dismiss-ticked span").textContent = `Dismiss ${count} selected`;
  }

  function drawn(card) {
    const article = part("template").content.firstElementChild.cloneNode(true);
    for (const name of ["about", "text", "aside", "care"]) {
      part(`.${name}`, article).textContent = card[name];
    }
    part(".care", article).classList.toggle("emergency", card.urgent);
    part(".tick", article).hidden = !card.pending;
    part(".tick input", article).value = card.id;
    const point = part(".point", article);
    Object.assign(point, { placeholder: data.hint, maxLength: data.longestPoint });
    point.hidden = !card.actions.includes("Draft");
    point.oninput = () => {
      typed.points[card.id] = point.value;
      clearTimeout(typed.timer);
      typed.timer = setTimeout(savePoints, 300);
    };
    point.onblur = savePoints;
    article.card = card;
    point.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && !event.isComposing) list.act("Draft", [card.id]);
      if (event.key === "Escape") article.focus();
    });
    for (const action of card.actions) {
      const button = part(".actions", article).appendChild(document.createElement("button"));
      button.appendChild(document.createElement("span")).textContent = action;
      button.className = ["Draft", "Open draft"].includes(action) ? "primary" : "";
      // A double click's second half would land on the card that took this one's place.
      button.onclick = (event) => event.detail < 2 && list.act(action, [card.id]);
    }
    return article;
  }

  // Cards are kept while their buttons stay, so that ticks, the focus and typing survive a redraw.
  function draw() {
    const old = new Map([...list.children].map((article) => [article.key, article]));
    const at = focused();
    const leaving = queue.waiting.filter((each) => ["Dismiss", "Like"].includes(each.name));
    const cards = data.cards.filter((card) => !leaving.some((each) => each.posts.includes(card.id)));
    const articles = cards.map((card) => {
      const key = JSON.stringify([card.id, card.text, card.care, card.actions]);
      const article = old.get(key) ?? Object.assign(drawn(card), { key });
      old.delete(key);
      part(".aside", article).textContent = card.aside;
      const point = part(".point", article);
      const unsaved = card.id in typed.points || queue.waiting.some((each) => each.post === card.id);
      if (!unsaved && spaced(point.value) !== card.point) point.value = card.point;
      return article;
    });
    for (const gone of old.values()) gone.remove();
    articles.forEach((article, place) => {
      if (list.children[place] !== article) list.insertBefore(article, list.children[place]);
    });
    if (at >= 0 && focused() < 0) articles[Math.min(at, articles.length - 1)]?.focus({ preventScroll: true });
  }

  function onKey(event) {
    if (!keysAreOurs(event) || event.shiftKey || !list.isConnected) return;
    const [at, key] = [focused(), event.key.toLowerCase()];
    const article = list.children[at];
    const offered = (...names) => names.find((name) => article?.card.actions.includes(name));
    const onCard = event.composedPath()[0] === article;
    const name = { d: offered("Dismiss"), l: offered("Like"), enter: onCard && offered("Open draft", "Draft") }[key];
    if (key === "j" || key === "k") list.children[Math.max(0, at + (key === "j" ? 1 : -1))]?.focus();
    else if (event.repeat) return;
    else if (key === "z") act("undo");
    else if (key === "x" && offered("Dismiss")) part(".tick input", article).click();
    else if (key === "d" && ticked().length) part(".dismiss-ticked").click();
    else if (name) act(name, [article.card.id]);
    else return;
    event.preventDefault();
    event.stopPropagation();
  }

  const focused = () => [...list.children].findIndex((article) => article.matches(":focus-within"));
  list.act = act; // a card that outlives this call must not act on its data
  draw();
  list.onchange = showSelection;
  part(".all").onclick = () => {
    const wanted = !ticked().length;
    for (const tick of ticks()) tick.checked = wanted;
    showSelection();
  };
  part(".dismiss-ticked").onclick = () => act("Dismiss", ticked().map((tick) => tick.value));
  showSelection();
  return listenForKeys(list, onKey);
}
