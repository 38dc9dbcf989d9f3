// What every page loads. Each page also works without it.
import "./count.js";
import "./counter.js";
import "./drafts.js";
import "./keys.js";
import "./live.js";
import "./menus.js";
