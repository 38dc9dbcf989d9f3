// Results as you type, and pages of conversations that follow what Hermes writes.
import { refresh } from "./live.js";

const PAUSE = 120;
let timer;

function search(box) {
  const url = new URL(location.href);
  if ((url.searchParams.get("q") ?? "") === box.value) return;
  for (const name of ["page", "all"]) url.searchParams.delete(name);
  for (const [name, value] of new FormData(box.form)) {
    if (value) url.searchParams.set(name, value);
    else url.searchParams.delete(name);
  }
  url.hash = "";
  history.replaceState(null, "", url);
  // These are left alone while Hermes writes, but they belong to the page as it was before this search.
  for (const kept of document.querySelectorAll(".around [data-editor]")) kept.remove();
  for (const context of document.querySelectorAll(".around")) context.open = false;
  refresh();
}

for (const type of ["input", "compositionend"]) {
  document.addEventListener(type, ({ target, isComposing }) => {
    if (!target.matches("[data-as-you-type]")) return;
    clearTimeout(timer);
    if (!isComposing) timer = setTimeout(search, PAUSE, target);
  });
}

document.addEventListener("submit", ({ target, submitter }) => {
  if (!target.matches("[data-slow]") || !submitter?.matches(".danger")) return;
  target.querySelector("progress").hidden = false;
  submitter.disabled = true;
});

const state = document.querySelector("meta[name=conversations-state]");

async function follow() {
  const response = document.hidden ? null : await fetch(state.dataset.url).catch(() => null);
  const now = response?.ok ? await response.text() : state.content;
  if (now !== state.content) {
    state.content = now;
    await refresh();
  }
  setTimeout(follow, 1000);
}

if (state) setTimeout(follow, 1000);

// A link to a copy opens at its original, which has another number than the address.
const focus = document.querySelector("#transcript .focus");
if (focus && !document.getElementById(location.hash.slice(1))) focus.scrollIntoView();

// The address leads to the top of a message, and the match may lie far below. Back and Reload keep their place.
addEventListener("load", () => {
  if (!focus || performance.getEntriesByType("navigation")[0]?.type !== "navigate") return;
  const marks = [...focus.querySelectorAll(".snippet mark"), ...focus.querySelectorAll("mark")];
  marks.find((mark) => !mark.closest("details:not([open])"))?.scrollIntoView({ block: "center" });
});

const box = document.querySelector("[data-main-search]");
box?.setSelectionRange(box.value.length, box.value.length);
