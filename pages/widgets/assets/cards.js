// A list of posts. Streamlit calls this on mounting, and again whenever the data changes.
export default function ({ data: sent, parentElement, setStateValue, setTriggerValue }) {
  const data = JSON.parse(sent.json);
  const part = (selector, within = parentElement) => within.querySelector(selector);
  const list = part(".cards");
  const typed = (list.typed ??= { points: {}, timer: 0 });
  const ticks = () => [...list.querySelectorAll(".tick:not([hidden]) input")];
  const ticked = () => ticks().filter((tick) => tick.checked);
  const act = (action, ids) => setTriggerValue("act", { action, ids, points: typed.points });

  function savePoints() {
    clearTimeout(typed.timer);
    typed.timer = 0;
    setStateValue("points", { ...typed.points });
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
    point.onblur = () => typed.timer && savePoints();
    point.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && !event.isComposing) act("Draft", [card.id]);
    });
    for (const action of card.actions) {
      const button = part(".actions", article).appendChild(document.createElement("button"));
      button.appendChild(document.createElement("span")).textContent = action;
      button.className = ["Draft", "Open draft"].includes(action) ? "primary" : "";
      // A double click's second half would land on the card that took this one's place.
      button.onclick = (event) => event.detail < 2 && act(action, [card.id]);
    }
    return article;
  }

  // Cards are kept while their buttons stay, so that ticks, the focus and typing survive a redraw.
  const old = new Map([...list.children].map((article) => [article.key, article]));
  const focused = [...list.children].findIndex((article) => article.matches(":focus-within"));
  const articles = data.cards.map((card) => {
    const key = JSON.stringify([card.id, card.text, card.care, card.actions]);
    const article = old.get(key) ?? Object.assign(drawn(card), { key });
    old.delete(key);
    part(".aside", article).textContent = card.aside;
    if (typed.points[card.id]?.trim() === card.point) delete typed.points[card.id];
    const point = part(".point", article);
    if (!point.matches(":focus")) point.value = typed.points[card.id] ?? card.point;
    return article;
  });
  for (const gone of old.values()) gone.remove();
  articles.forEach((article, place) => {
    if (list.children[place] !== article) list.insertBefore(article, list.children[place]);
  });
  if (focused >= 0 && articles.length && !list.matches(":focus-within")) {
    part(".text", articles[Math.min(focused, articles.length - 1)]).focus({ preventScroll: true });
  }

  list.onchange = showSelection;
  part(".all").onclick = () => {
    const wanted = !ticked().length;
    for (const tick of ticks()) tick.checked = wanted;
    showSelection();
  };
  part(".dismiss-ticked").onclick = () => act("Dismiss", ticked().map((tick) => tick.value));
  showSelection();
}
