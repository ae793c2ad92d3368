// The URL holds the view: #/PAGE?channel=&site=&last=&from=&to=&at=&map=

export function current() {
  const [path, query] = location.hash.slice(1).split("?");
  const [, page = "", id] = path.split("/");
  return { page, id, view: Object.fromEntries(new URLSearchParams(query)) };
}

export function query(parameters) {
  const given = Object.entries(parameters).filter(([, value]) => value != null && value !== "");
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

export const link = (page, view = {}) => `#/${page}${query(view)}`;

/** Write changes into the URL without redrawing, or adding to the browser's history. */
export function remember(changes, method = "replaceState") {
  const { page, id, view } = current();
  history[method](null, "", link(id ? `${page}/${id}` : page, { ...view, ...changes }));
}

/** Change part of the view; null drops a key. Back undoes it, unless it is one of many small steps. */
export function select(changes, { small = false } = {}) {
  remember(changes, small ? "replaceState" : "pushState");
  dispatchEvent(new Event("hashchange"));
}
