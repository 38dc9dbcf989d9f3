// A button that has just appeared, moved or changed its target ignores presses for a moment.
// Otherwise the second half of a double click would act on an item that nobody has read.
// controls.css does the same for a page that an action has led to, also without JavaScript.
const HOLD = { id: "settling", duration: 700 };

const buttons = (root) => [...root.querySelectorAll("button")].filter(({ form }) => form?.method === "post");

function describe(button) {
  const fields = button.form.querySelectorAll("[type=hidden]:not([name=csrfmiddlewaretoken], [name=confirmation])");
  const top = Math.round(button.getBoundingClientRect().top);
  const action = button.getAttribute("formaction") ?? button.form.getAttribute("action");
  return JSON.stringify([top, action, button.value, [...fields].map(({ value }) => value)]);
}

/** Run `change`, then hold back every button that it added, moved or pointed at something else. */
export function settleAfter(change) {
  const before = new Map(buttons(document).map((button) => [button, describe(button)]));
  change();
  const changed = buttons(document).filter((button) => before.get(button) !== describe(button));
  for (const button of changed) {
    if (!button.form.matches("[data-draft]")) button.animate({ pointerEvents: ["none", "none"] }, HOLD);
  }
}

// Whoever moves the focus has chosen a button anew, so the next press is not the rest of a double one.
document.addEventListener("keydown", ({ key }) => {
  if (key !== "Tab") return;
  for (const animation of document.getAnimations()) {
    if ([animation.id, animation.animationName].includes(HOLD.id)) animation.finish();
  }
});

// Enter and the shortcut keys press a button without the pointer.
document.addEventListener(
  "click",
  (event) => {
    const button = event.target.closest?.("button");
    if (!button || getComputedStyle(button).pointerEvents !== "none") return;
    event.preventDefault();
    event.stopImmediatePropagation();
  },
  true,
);
