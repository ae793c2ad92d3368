// The URL holds the view: #/PAGE?channel=&site=&last=&from=&to=&at=&map=

// Browsers limit how often the URL may be rewritten, and playback changes it many times a second.
const WRITE_EVERY = 400;
let unwritten = null;

function write(method) {
  if (unwritten) history[method](null, "", unwritten);
  unwritten = null;
}

addEventListener("popstate", () => (unwritten = null));

export function current() {
  const [path, query] = (unwritten ?? location.hash).slice(1).split("?");
  const [, page = "", id] = path.split("/");
  return { page, id, view: Object.fromEntries(new URLSearchParams(query)) };
}

export function query(parameters) {
  const given = Object.entries(parameters).filter(([, value]) => value != null && value !== "");
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

export const link = (page, view = {}) => `#/${page}${query(view)}`;

/** Write changes into the URL without redrawing, or adding to the browser's history. */
export function remember(changes) {
  const { page, id, view } = current();
  if (!unwritten) setTimeout(write, WRITE_EVERY, "replaceState");
  unwritten = link(id ? `${page}/${id}` : page, { ...view, ...changes });
}

/** Change part of the view; null drops a key. Back undoes it, unless it is one of many small steps. */
export function select(changes, { small = false } = {}) {
  if (!small) write("replaceState");
  remember(changes);
  if (!small) write("pushState");
  dispatchEvent(new Event("hashchange"));
}
