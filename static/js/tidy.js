// Moves the capacity bars as suggestions are ticked, and keeps the ticks when the page updates itself.
const boxes = () => [...document.querySelectorAll("input[form=tidy]")];
const number = new Intl.NumberFormat("en");
let ticked = new Set();

/** The characters that a store gains. An entry that is ticked in two suggestions counts once. */
function change(store) {
  const effects = document.querySelectorAll(`input[form=tidy]:checked ~ data[data-store="${store}"]`);
  const byEntry = new Map([...effects].map((effect) => [effect.dataset.entry, Number(effect.value)]));
  return [...byEntry.values()].reduce((sum, value) => sum + value, 0);
}

function draw() {
  const form = document.getElementById("tidy");
  ticked = new Set(
    boxes()
      .filter((box) => box.checked)
      .map((box) => box.value),
  );
  for (const gauge of form?.querySelectorAll(".gauge") ?? []) {
    const [before, limit] = [Number(gauge.dataset.chars), Number(gauge.dataset.limit)];
    // Each entry's cost includes a delimiter, and a file has one fewer than it has entries.
    const chars = Math.max((before || -form.dataset.delimiter) + change(gauge.dataset.store), 0);
    const percent = limit > 0 ? Math.floor((100 * chars) / limit) : 0;
    gauge.querySelector(".after").setAttribute("width", `${percent}%`);
    gauge.querySelector("output").textContent = `${number.format(chars)} / ${number.format(limit)} · ${percent}%`;
    gauge.classList.toggle("full", percent >= form.dataset.nearlyFull);
  }
  form?.querySelector("button")?.toggleAttribute("disabled", ticked.size === 0);
}

document.addEventListener("change", ({ target }) => {
  // One option can be offered in two suggestions.
  for (const box of boxes()) if (box.value === target.value) box.checked = target.checked;
  draw();
});
document.addEventListener("saved", ({ target }) => target.id === "tidy" && ticked.clear(), true);
document.addEventListener("refreshed", () => {
  for (const box of boxes()) box.checked = ticked.has(box.value);
  // The fresh page has the warnings for its own wording, not for the one being typed.
  for (const field of document.querySelectorAll(".rewrite textarea")) {
    if (field.value !== field.defaultValue) field.dispatchEvent(new Event("recheck"));
  }
  draw();
});
window.addEventListener("pageshow", draw);
