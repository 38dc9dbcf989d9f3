// <char-counter>: the size that its form's textarea would give the file, counted as Hermes counts.
const DELIMITER = "\n§\n";

/** Code points, not the UTF-16 units of `length`, after trimming each entry and dropping repeats. */
function size(text) {
  const entries = new Set(
    text
      .split(DELIMITER)
      .map((entry) => entry.trim())
      .filter(Boolean),
  );
  return [...[...entries].join(DELIMITER)].length;
}

const format = (number) => number.toLocaleString("en");

customElements.define(
  "char-counter",
  class extends HTMLElement {
    connectedCallback() {
      const field = this.closest("form").querySelector("textarea");
      field.addEventListener("input", () => this.show(field.value));
      this.show(field.value);
    }

    show(text) {
      const { used, limit, left, over } = this.dataset;
      if (!limit) return;
      const total = Number(used) + size(text);
      const room = Number(limit) - total;
      const words = (room < 0 ? over : left).replace("{n}", format(Math.abs(room)));
      this.textContent = `${format(total)} / ${format(Number(limit))} · ${words}`;
      this.classList.toggle("over", room < 0);
    }
  },
);
