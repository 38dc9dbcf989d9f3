// The inbox's keys: each presses the control that names it in aria-keyshortcuts.
import { isTyping } from "./keys.js";

/** With the open item in the address, a riskier one that arrives joins the list and does not replace it. */
function holdItem() {
  const item = document.querySelector("[data-item]")?.dataset.item;
  if (!item) return;
  const address = new URL(location);
  address.searchParams.set("item", item);
  history.replaceState(history.state, "", address);
}

function scrollList() {
  const list = document.getElementById("queue");
  const current = list?.querySelector("[aria-current]");
  if (current) list.scrollTop = current.offsetTop - list.clientHeight / 2;
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || isTyping(event)) return;
  const key = event.key?.toLowerCase();
  // A key that is held down may move on, but must not decide what nobody has seen.
  if (!/^[a-z]$/.test(key) || (event.repeat && !"jk".includes(key))) return;
  const name = event.shiftKey ? `Shift+${key.toUpperCase()}` : key;
  document.querySelector(`main [aria-keyshortcuts="${name}"]`)?.click();
});

document.addEventListener("refreshed", holdItem);
holdItem();
scrollList();
