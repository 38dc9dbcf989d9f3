// Forms marked data-draft: Ctrl+Enter saves, and leaving with unsaved text asks first.
import { closeEditor } from "./live.js";

function mark(event, state) {
  const form = event.target.closest?.("form[data-draft]");
  if (form) form.dataset.draft = state;
  return form;
}

document.addEventListener("input", (event) => mark(event, "changed"));
document.addEventListener("saved", (event) => mark(event, ""), true);
// A form that htmx sends is still a draft until the server says "saved".
document.addEventListener("submit", (event) => event.defaultPrevented || mark(event, ""));

document.addEventListener("click", (event) => {
  if (!event.target.closest("[data-cancel]")) return;
  mark(event, "");
  if (event.target.closest("main[data-live]")) {
    event.preventDefault();
    closeEditor(event.target);
  }
});

document.addEventListener("keydown", (event) => {
  const form = event.target.closest?.("form[data-draft]");
  if (!form || event.isComposing) return;
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    form.requestSubmit();
  } else if (event.key === "Escape" && form.dataset.draft !== "changed") {
    form.querySelector("[data-cancel]")?.click();
  }
});

window.addEventListener("beforeunload", (event) => {
  if (document.querySelector('form[data-draft="changed"]')) event.preventDefault();
});
