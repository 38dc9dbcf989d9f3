// Keeps a page current. Parts marked data-live are updated in place; parts marked data-editor are left alone.
import { settleAfter } from "./settling.js";
import { showToasts } from "./toasts.js";

const { pulseUrl, frameUrl } = document.body.dataset;
let pulse = document.body.dataset.pulse;
let queue = Promise.resolve();

// The fresh page lacks the items that such a menu has fetched.
const MENU_IN_USE = "[data-fetches]:is([open], :has(.htmx-request))";
const holdsEditor = (node) => node.matches?.("[data-editor]") || node.querySelector?.("[data-editor]");

const TEXT_FIELD = "textarea, input:not([type=hidden], [type=checkbox], [type=radio])";

/** Whether the node is a field whose content the user has changed. */
export const holdsTyping = (node) => node.matches?.(TEXT_FIELD) && node.value !== node.defaultValue;

// Idiomorph's ignoreActiveValue would freeze everything inside the focused element, which can be all of <main>.
const morphing = {
  callbacks: {
    beforeNodeMorphed: (node) => !node.matches?.(`[data-editor], ${MENU_IN_USE}`) && !holdsTyping(node),
    beforeNodeRemoved: (node) => !holdsEditor(node),
    beforeAttributeUpdated: (name) => name !== "open",
  },
};

async function get(url) {
  const text = await fetch(url, { headers: { "X-Live-Update": "1" } })
    .then((response) => (response.status === 401 ? null : response.text()))
    .catch(() => null);
  document.getElementById("offline").hidden = text !== null;
  return text;
}

/** Ask whether the server is there. If not, the page says so. */
export async function isAnswering() {
  if ((await get(pulseUrl)) !== null) return true;
  document.getElementById("offline").scrollIntoView({ block: "nearest" });
  return false;
}

async function update() {
  const html = await get(document.querySelector("main[data-live]") ? location.href : frameUrl);
  if (html === null) {
    pulse = ""; // So that the next poll tries again.
    return;
  }
  const page = new DOMParser().parseFromString(html, "text/html");
  settleAfter(() => show(page));
}

function show(page) {
  const isWhole = document.querySelector("main[data-live]") !== null;
  for (const part of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(part.id);
    if (!fresh?.hasAttribute("data-live") || (part.id === "reveal" && !isWhole)) continue;
    Idiomorph.morph(part, fresh, morphing);
    htmx.process(part);
  }
  pulse = page.body.dataset.pulse || pulse;
  showToasts(page.querySelectorAll(".toast"));
  document.dispatchEvent(new CustomEvent("refreshed", { detail: page }));
}

/** Fetch the page again. Updates run one after another, so an older one never lands on a newer. */
export function refresh() {
  queue = queue.then(update).catch(console.error);
  return queue;
}

/** Give an open editor back to the page, and keep the keyboard near where it was. */
export async function closeEditor(inside) {
  const home = inside.closest("[tabindex='-1']");
  inside.closest("[data-editor]")?.removeAttribute("data-editor");
  await refresh();
  if (document.activeElement === document.body) home?.focus({ preventScroll: true });
}

async function poll(tick = 1) {
  if (!document.hidden || tick % 10 === 0) {
    const now = await get(pulseUrl);
    if (now !== null && (now !== pulse || tick % 300 === 0)) {
      pulse = now;
      await refresh();
    }
  }
  setTimeout(poll, 1000, tick + 1);
}

document.addEventListener("saved", ({ target }) => {
  target.closest(".toast")?.remove();
  if (!target.closest("[data-draft]")) target.closest("form")?.reset();
  closeEditor(target);
});
document.addEventListener("refused", refresh);
document.addEventListener("htmx:sendError", isAnswering);
document.addEventListener("htmx:responseError", ({ detail }) => {
  const page = new DOMParser().parseFromString(detail.xhr.responseText, "text/html");
  const toast = Object.assign(document.createElement("div"), { className: "toast" });
  toast.textContent = page.querySelector("main p")?.textContent ?? detail.xhr.statusText;
  showToasts([toast]);
});
// A page that left its slow parts out gets them with its first update, once its own files have come.
if (document.querySelector("[data-unfinished]")) window.addEventListener("load", refresh);
setTimeout(poll, 1000);
