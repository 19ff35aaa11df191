// Chooses the view by the address, and keeps it up to date.
import { update } from "./dom.js";
import { group, groups, moveAmongBoxes } from "./groups.js";
import { history } from "./history.js";
import { node } from "./node.js";
import { overview } from "./overview.js";
import { card, empty, heading, href, when } from "./parts.js";
import { pending } from "./pending.js";
import { search } from "./search.js";

const REFRESH_MS = 3000;
const VIEWS = new Map(Object.entries({ "": overview, groups, group, pending, node, history, search }));
/** @returns {View} */
const nowhere = () => ({
  title: "No such view",
  content: [heading("No such view"), card("", empty("Choose one above."))],
});

/** @param {string} selector */
const part = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));
const main = part("main");
const searchBox = /** @type {HTMLInputElement} */ (part("#search"));

/** @type {Context["get"]} */
async function get(path, query) {
  const pairs = Object.entries(query).map((pair) => pair.map(encodeURIComponent).join("="));
  const reply = await fetch(`api/${path}?${pairs.join("&")}`, { signal: AbortSignal.timeout(10_000) });
  if (!reply.ok) throw new Error(await reply.text());
  return reply.json();
}

function route() {
  const [path, query = ""] = location.hash.replace(/^#\/?/, "").split("?");
  const [view, ...rest] = path.split("/");
  // Unlike decodeURIComponent, this lets a stray % pass.
  const name = new URLSearchParams(`name=${rest.join("/")}`).get("name") ?? "";
  return { view, name, query: new URLSearchParams(query) };
}

/** @param {string} text Empty when all is well. */
function tellOfConnection(text) {
  update(part("#connection"), text);
  part("#connection").hidden = !text;
  main.classList.toggle("stale", Boolean(text));
}

/** @type {Cluster | undefined} */
let cluster;
let shown = "nothing";
let turn = 0;
let timer = 0;

/** @param {View} view @param {string} name */
function show({ title, content }, name) {
  document.title = `${title} · Plimsoll`;
  const section = `#/${["group", "node"].includes(name) ? "groups" : name}`;
  for (const link of document.querySelectorAll("header nav a"))
    link.ariaCurrent = link.getAttribute("href") === section ? "page" : null;
  if (shown !== location.hash) {
    const hadFocus = main.contains(document.activeElement);
    main.replaceChildren();
    scrollTo(0, 0);
    if (hadFocus) main.focus({ preventScroll: true });
  }
  shown = location.hash;
  update(main, content);
}

async function refresh() {
  const own = ++turn;
  const { view, name, query } = route();
  clearTimeout(timer);
  main.ariaBusy = String(shown !== location.hash);
  try {
    // Another view of the same cluster need not wait for it.
    const current =
      cluster && shown !== location.hash ? cluster : await /** @type {Promise<Cluster>} */ (get("cluster", {}));
    const content = await (VIEWS.get(view) ?? nowhere)({ cluster: current, name, query, get });
    if (own !== turn) return;
    if (current !== cluster)
      tellOfConnection(current.trouble && `The cluster does not answer, so this may be stale: ${current.trouble}`);
    cluster = current;
    show(content, view);
    update(
      part("footer"),
      `From ${current.source}${current.isLive ? `, at ${when(current.time, { timeStyle: "long" })}` : ""}. This page only reads.`,
    );
  } catch (error) {
    if (own !== turn) return;
    console.warn(error);
    tellOfConnection(
      `The connection to plimsoll ui is lost${cluster ? `. This is from ${when(cluster.time, { timeStyle: "medium" })}` : ""}. Trying again.`,
    );
  }
  main.ariaBusy = "false";
  if (!document.hidden) timer = setTimeout(refresh, REFRESH_MS);
}

function followAddress() {
  const { view, name } = route();
  if (document.activeElement !== searchBox) searchBox.value = view === "search" ? name : "";
  refresh();
}

searchBox.addEventListener("input", () => {
  const address = searchBox.value.trim() ? href("search", searchBox.value) : href("");
  // One search is one step back, however many letters it took.
  if (route().view === "search") location.replace(address);
  else location.assign(address);
});

document.addEventListener("keydown", (event) => {
  moveAmongBoxes(event);
  if (event.key === "Enter" && event.target === searchBox) main.querySelector("a")?.focus();
  if (event.key !== "/" || event.target === searchBox) return;
  event.preventDefault();
  searchBox.select();
  searchBox.focus();
});

part("#skip").addEventListener("click", () => main.focus());
part("#theme").addEventListener("click", () => {
  const root = document.documentElement;
  const isDark = root.dataset.theme
    ? root.dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
  localStorage.setItem("theme", root.dataset.theme);
});

addEventListener("hashchange", followAddress);
document.addEventListener("visibilitychange", refresh);
followAddress();
document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
