// Streamlit calls this on mounting, and again whenever the data changes.
export default function ({ data: sent, parentElement, setStateValue }) {
  const data = JSON.parse(sent.json);
  const part = (selector) => parentElement.querySelector(selector);
  part(".label").textContent = data.label;
  const { replaced } = autosave(
    part("textarea"),
    data,
    (edit) => setStateValue("edit", edit),
    (text) => (part(".state").textContent = text),
  );
  if (replaced && data.focus) setTimeout(() => part("textarea").focus()); // after its dialog has
}
