// Hands the jobs under way to the inbox, which isn't drawn again for them.
export default function ({ data }) {
  window.dispatchEvent(new CustomEvent("rejoinder-progress", { detail: JSON.parse(data.json).jobs }));
}
