// A model can take minutes, and a second click would be paid for too.
function setWaiting(form, isWaiting) {
  form.querySelector("button").disabled = isWaiting;
  form.querySelector("[data-waiting]")?.toggleAttribute("hidden", !isWaiting);
}

for (const form of document.querySelectorAll("form[data-asks]:has(button)")) {
  form.addEventListener("submit", ({ submitter }) => submitter?.name || setWaiting(form, true));
  addEventListener("pageshow", () => setWaiting(form, false));
}
