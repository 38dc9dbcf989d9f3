// Shows that a slow form is working, and follows a scan until it ends.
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

async function follow() {
  const response = await fetch(location.href).catch(() => null);
  const page = response && new DOMParser().parseFromString(await response.text(), "text/html");
  const status = page?.querySelector("#scan-status");
  if (page && !status) return location.reload();
  if (status) document.getElementById("scan-status").textContent = status.textContent;
  setTimeout(follow, 1000);
}

if (document.getElementById("scan-status")) follow();
