// Shows that a slow form is working.
function showWorking(form, isWorking) {
  form.querySelector("progress").hidden = !isWorking;
  for (const button of form.querySelectorAll("button")) button.disabled = isWorking;
}

// Only once the form has been read: a disabled button does not send its name.
document.addEventListener("submit", ({ target }) => {
  if (target.matches("[data-working]")) setTimeout(showWorking, 0, target, true);
});
// Back can bring a page out of the browser's cache just as it was left.
window.addEventListener("pageshow", () => {
  for (const form of document.querySelectorAll("[data-working]")) showWorking(form, false);
});
