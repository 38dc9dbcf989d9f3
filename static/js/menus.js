// A menu is a <details>. It closes on a choice, a click elsewhere or Escape. Some fetch their items when opened.
const openMenus = () => document.querySelectorAll("details.menu[open]");

document.addEventListener("click", ({ target }) => {
  for (const menu of openMenus()) {
    if (!menu.contains(target) || target.closest(".menu-list :is(a, button)")) menu.open = false;
  }
});

document.addEventListener("keydown", ({ key }) => {
  if (key !== "Escape") return;
  for (const menu of openMenus()) {
    menu.open = false;
    menu.querySelector("summary").focus();
  }
});

document.addEventListener(
  "toggle",
  ({ target }) => target.open && target.querySelector(":scope > [data-unfetched]")?.dispatchEvent(new Event("opened")),
  true,
);
