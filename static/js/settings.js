// The form follows config.yaml, as after an undo, until the user starts to fill it in.
document.addEventListener("input", ({ target }) => target.closest("#settings")?.setAttribute("data-editor", ""));
