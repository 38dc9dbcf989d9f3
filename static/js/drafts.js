// Forms marked data-draft: Ctrl+Enter saves, and leaving with unsaved text asks first.
// No form with typed text is sent to a server that has stopped, since the browser would leave the page.
import { closeEditor, holdsTyping, isAnswering } from "./live.js";

function mark(event, state) {
  const form = event.target.closest?.("form[data-draft]");
  if (form) form.dataset.draft = state;
  return form;
}

let cleared = null;

document.addEventListener(
  "submit",
  async (event) => {
    const { target: form, submitter } = event;
    const hasTyping = form.dataset.draft === "changed" || [...form.elements].some(holdsTyping);
    if (form === cleared || form.method !== "post" || form.hasAttribute("hx-post") || !hasTyping) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    const isThere = await isAnswering();
    form.ariaBusy = null;
    if (!isThere) return;
    cleared = form;
    form.requestSubmit(submitter);
    cleared = null;
  },
  true,
);

// A choice that is kept in the address cannot be lost.
document.addEventListener("input", (event) => event.target.closest("[hx-replace-url]") || mark(event, "changed"));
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
