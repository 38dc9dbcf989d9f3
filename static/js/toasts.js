// Toasts leave by themselves, unless they warn, are being pointed at or hold the focus.
const LIFETIME = 12_000;
const MOST = 3;
const region = document.getElementById("toasts");

function expire(toast) {
  if (toast.matches(".warning, .error")) return;
  setTimeout(() => (toast.matches(":hover, :focus-within") ? expire(toast) : toast.remove()), LIFETIME);
}

export function showToasts(toasts) {
  for (const toast of toasts) {
    region.append(toast);
    htmx.process(toast);
    expire(toast);
  }
  while (region.children.length > MOST) region.firstElementChild.remove();
}

region.addEventListener("click", (event) => {
  if (!event.target.closest("[data-dismiss]")) return;
  event.preventDefault();
  event.target.closest(".toast").remove();
});
region.querySelectorAll(".toast").forEach(expire);
