// <skill-editor> lays CodeMirror over its textarea, which stays what the form sends, and keeps the preview current.
import * as cm from "../vendor/codemirror/codemirror.min.js";

const PAUSE = 300;

const theme = cm.EditorView.theme({
  "&": {
    height: "78vh",
    border: "1px solid var(--border-strong)",
    borderRadius: "6px",
    overflow: "hidden",
    background: "var(--surface)",
  },
  "&.cm-focused": { outline: "2px solid var(--accent)" },
  ".cm-scroller": { font: "13px/1.6 var(--mono)" },
  ".cm-content": { caretColor: "var(--text)" },
  ".cm-gutters, .cm-panels, .cm-tooltip": {
    background: "var(--sunken)",
    color: "var(--muted)",
    borderColor: "var(--border)",
  },
  ".cm-activeLineGutter, .cm-button, .cm-textfield": { background: "var(--hover)", color: "var(--text)" },
  // CodeMirror draws these marks with data: images, which the content security policy refuses.
  ".cm-lint-marker": {
    content: "normal",
    width: "8px",
    height: "8px",
    margin: "4px 2px",
    borderRadius: "50%",
    background: "var(--attention-strong)",
  },
  ".cm-lint-marker-error": { borderRadius: "0", background: "var(--removed)" },
  ".cm-lintRange, .cm-lintRange-active": {
    backgroundImage: "none",
    textDecoration: "underline wavy var(--attention-strong)",
  },
  ".cm-lintRange-error": { textDecorationColor: "var(--removed)" },
});

const colours = cm.HighlightStyle.define([
  { tag: [cm.tags.heading, cm.tags.strong], fontWeight: "700" },
  { tag: [cm.tags.keyword, cm.tags.propertyName, cm.tags.link], color: "var(--accent)" },
  { tag: [cm.tags.string, cm.tags.monospace], color: "var(--added)" },
  { tag: [cm.tags.comment, cm.tags.meta], color: "var(--muted)" },
  { tag: cm.tags.number, color: "var(--attention)" },
]);

class SkillEditor extends HTMLElement {
  connectedCallback() {
    this.field = this.querySelector("textarea");
    this.preview = document.getElementById("preview");
    // The content security policy blocks CodeMirror's styles in the document, but not in a shadow root.
    const root = this.attachShadow({ mode: "open" });
    this.view = new cm.EditorView({ root, parent: root, doc: this.field.value, extensions: this.extensions() });
    this.markProblems();
    this.preview.addEventListener("click", ({ target }) => this.goTo(target.closest("[data-go-to]")?.dataset.goTo));
    // In here Escape closes the search panel; it must not leave the page.
    this.addEventListener("keydown", (event) => event.key === "Escape" && event.stopPropagation());
  }

  extensions() {
    const language = cm.languages[this.dataset.file.split(".").pop().toLowerCase()];
    const save = {
      key: "Mod-s",
      run: () => {
        this.field.form.requestSubmit();
        return true;
      },
    };
    // Ctrl+Enter saves, as in every other editor of the dashboard.
    const keys = cm.defaultKeymap.filter(({ key }) => key !== "Mod-Enter");
    return [
      cm.lineNumbers(),
      cm.lintGutter(),
      cm.highlightActiveLineGutter(),
      cm.highlightSpecialChars(),
      cm.history(),
      cm.search({ top: true }),
      cm.keymap.of([save, ...keys, ...cm.historyKeymap, ...cm.searchKeymap]),
      cm.syntaxHighlighting(colours),
      cm.EditorView.lineWrapping,
      cm.EditorView.contentAttributes.of({ "aria-label": this.field.ariaLabel, tabindex: "0" }),
      cm.EditorView.updateListener.of((update) => update.docChanged && this.changed()),
      language?.() ?? [],
      theme,
    ];
  }

  changed() {
    this.field.value = this.view.state.doc.toString();
    this.field.dispatchEvent(new Event("input", { bubbles: true }));
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.refresh(), PAUSE);
  }

  async refresh() {
    const sent = this.field.value;
    const request = { method: "POST", body: new FormData(this.field.form) };
    const response = await fetch(this.dataset.previewUrl, request).catch(() => null);
    const html = response?.ok ? await response.text() : null;
    if (html === null || sent !== this.field.value) return;
    Idiomorph.morph(this.preview, html, { morphStyle: "innerHTML" });
    this.markProblems();
  }

  markProblems() {
    const marks = [...this.preview.querySelectorAll("[data-line]:not([data-line=''])")].map((item) => {
      const { from, to } = this.line(item.dataset.line);
      return { from, to, severity: item.dataset.level, message: item.querySelector("[data-message]").textContent };
    });
    this.view.dispatch(cm.setDiagnostics(this.view.state, marks));
  }

  goTo(number) {
    if (!number) return;
    this.view.dispatch({ selection: { anchor: this.line(number).from }, scrollIntoView: true });
    this.view.focus();
  }

  line(number) {
    const { doc } = this.view.state;
    return doc.line(Math.max(1, Math.min(Number(number), doc.lines)));
  }
}

customElements.define("skill-editor", SkillEditor);
