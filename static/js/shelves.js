// A link to an entry in the folded part of a shelf unfolds it.
const unfold = document.querySelector("[data-unfold]");

if (unfold && location.hash.startsWith("#entry-") && !document.getElementById(location.hash.slice(1))) {
  location.replace(unfold.search + location.hash);
}
