// What the vendored CodeMirror bundle holds. static/js/skills-editor.js puts the editor together from it.
import { Language, StreamLanguage, defineLanguageFacet } from "@codemirror/language";
import { yaml, yamlFrontmatter } from "@codemirror/lang-yaml";
import { javascript, json } from "@codemirror/legacy-modes/mode/javascript";
import { python } from "@codemirror/legacy-modes/mode/python";
import { shell } from "@codemirror/legacy-modes/mode/shell";
import { GFM, parser } from "@lezer/markdown";

export { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
export { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
export { lintGutter, setDiagnostics } from "@codemirror/lint";
export { EditorState } from "@codemirror/state";
export { EditorView, highlightActiveLineGutter, highlightSpecialChars, keymap, lineNumbers } from "@codemirror/view";
export { search, searchKeymap } from "@codemirror/search";
export { tags } from "@lezer/highlight";

// The bare parser: @codemirror/lang-markdown would bring those of HTML, CSS and JavaScript along.
const markdown = new Language(defineLanguageFacet(), parser.configure(GFM));

export const languages = {
  md: () => yamlFrontmatter({ content: markdown }),
  yaml,
  yml: yaml,
  py: () => StreamLanguage.define(python),
  sh: () => StreamLanguage.define(shell),
  js: () => StreamLanguage.define(javascript),
  json: () => StreamLanguage.define(json),
};
