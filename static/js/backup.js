// Says that a file is too large before it is sent: the server can only cut such an upload off.
document.addEventListener("change", ({ target }) => {
  const { mostBytes, tooLarge } = target.dataset;
  if (!mostBytes) return;
  target.setCustomValidity(target.files[0]?.size > Number(mostBytes) ? tooLarge : "");
  if (!target.reportValidity()) {
    target.form.elements.path.addEventListener(
      "input",
      () => {
        target.value = "";
        target.setCustomValidity("");
      },
      { once: true },
    );
  }
});
