// Building and updating the page. Strings only ever become text nodes, so users' text stays text.

/** An element. `spec` is a tag with classes, as in "div.card.wide". `key` names it among its siblings. */
export function h(spec, attributes, ...children) {
  const [tag, ...classes] = spec.split(".");
  return fill(document.createElement(tag), classes, attributes, children);
}

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), [], attributes, children);

function fill(element, classes, attributes, children) {
  const { class: extra, style, key, ...rest } = attributes ?? {};
  if (extra) classes.push(extra);
  if (classes.length) element.setAttribute("class", classes.join(" "));
  element.key = key;
  for (const [name, value] of Object.entries(style ?? {})) element.style.setProperty(name, value);
  for (const [name, value] of Object.entries(rest)) {
    if (name.startsWith("on")) element[name] = value;
    else if (name.startsWith("aria-") && value != null) element.setAttribute(name, value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...nodes(children));
  return element;
}

/** Make `parent` show `children`. What is unchanged stays, so focus, typing and clicks survive an update. */
export function show(parent, ...children) {
  const wanted = nodes(children);
  wanted.forEach((fresh, index) => {
    const old = parent.childNodes[index];
    if (!old) parent.append(fresh);
    else if (old.nodeName !== fresh.nodeName || old.key !== fresh.key) old.replaceWith(fresh);
    else if (old.nodeType === Node.TEXT_NODE) old.data === fresh.data || (old.data = fresh.data);
    else update(old, fresh);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

function update(old, fresh) {
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (name === "style") old.style.cssText = fresh.style.cssText;
    else if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  for (const name of ["onclick", "onchange", "onsubmit"]) old[name] = fresh[name];
  show(old, ...fresh.childNodes);
}

function nodes(children) {
  return children
    .flat(Infinity)
    .filter((child) => child != null && child !== false && child !== "")
    .map((child) => (child instanceof Node ? child : document.createTextNode(child)));
}

export const byId = (id) => document.getElementById(id);
