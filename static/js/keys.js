// "/" or Ctrl+K goes to the search box. Enter never submits while an input method is composing.

/** Whether the key was pressed in a field. The path sees into shadow roots, where an editor may be. */
export function isTyping(event) {
  const [target] = event.composedPath();
  return target.isContentEditable || target.matches?.("input:not([type=checkbox], [type=radio]), textarea, select");
}

document.addEventListener("keydown", (event) => {
  // Safari ends the composition before the Enter that confirms it, which then has only its key code to tell.
  if (event.key === "Enter" && !event.isComposing && event.keyCode === 229) event.preventDefault();
  const isShortcut = event.ctrlKey || event.metaKey ? event.key === "k" : event.key === "/" && !isTyping(event);
  const box =
    document.querySelector("main input[type=search][data-main-search]") ?? document.getElementById("search-box");
  if (isShortcut && box) {
    event.preventDefault();
    box.focus();
    box.select();
  }
});
