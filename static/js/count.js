// The tab's title starts with the number of items in the inbox.
document.addEventListener("refreshed", () => {
  const count = document.getElementById("inbox-count");
  if (count) document.title = (count.hidden ? "" : `(${count.textContent}) `) + document.title.replace(/^\(\d+\) /, "");
});
