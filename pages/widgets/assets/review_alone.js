// Streamlit calls this on mounting, and again whenever the data changes.
export default function ({ data, parentElement, setStateValue }) {
  return review(JSON.parse(data.json), parentElement, (edit) => setStateValue("edit", edit));
}
