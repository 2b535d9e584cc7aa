// Ace takes Tab for indenting, which would trap someone who has only a keyboard.
export default function () {
  const letPass = (event) => event.key === "Tab" && event.stopImmediatePropagation();
  const onEntering = () =>
    setTimeout(() => document.activeElement.contentWindow?.addEventListener("keydown", letPass, true));
  addEventListener("blur", onEntering);
  return () => removeEventListener("blur", onEntering);
}
