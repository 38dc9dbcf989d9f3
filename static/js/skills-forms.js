// The forms of the skills pages: ticking many skills, and sending a folder.
const MOST_FILES = 100; // Django's limit for one request.
const NEVER_IMPORTED = /(^|\/)(\.git|node_modules|__pycache__|\.venv)\//;

function tick(box) {
  const form = box.closest("[data-ticks]");
  if (box.matches("[data-tick-all]")) {
    for (const other of form.querySelectorAll("[name=path]")) other.checked = box.checked;
  }
  // While anything is ticked the list holds still, so that a change from outside cannot shift the choice.
  form.toggleAttribute("data-editor", form.querySelector("[name=path]:checked") !== null);
}

const wanted = (input) => [...input.files].filter((file) => !NEVER_IMPORTED.test(file.webkitRelativePath));

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-ticks] [type=checkbox]")) tick(target);
  if (target.matches("[webkitdirectory]")) {
    target.setCustomValidity(wanted(target).length > MOST_FILES ? target.dataset.tooMany : "");
  }
});

// The server is told only each file's last name, so the paths travel beside the files.
document.addEventListener(
  "formdata",
  ({ target, formData }) => {
    const input = target.querySelector("[webkitdirectory]");
    if (!input) return;
    formData.delete(input.name);
    for (const file of wanted(input)) {
      formData.append(input.name, file);
      formData.append("paths", file.webkitRelativePath);
    }
  },
  true,
);
