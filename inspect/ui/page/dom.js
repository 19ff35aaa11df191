// Builds elements, and updates the page in place. Text only ever becomes text nodes, so it cannot be taken for markup.

const SVG_TAGS = new Set(["svg", "path", "line"]);

/**
 * @param {string} selector A tag, and any classes: "p.note".
 * @param {Record<string, string | number | false | undefined>} attributes A key that begins with "--" sets a CSS property.
 * @param {Child[]} children
 */
export function el(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  if (classes.length > 0) element.setAttribute("class", classes.join(" "));
  for (const [key, value] of Object.entries(attributes)) {
    if (value === false || value === undefined) continue;
    if (key.startsWith("--")) element.style.setProperty(key, String(value));
    else element.setAttribute(key, String(value));
  }
  append(element, children);
  return element;
}

/** @param {Element} parent @param {Child} child */
function append(parent, child) {
  if (Array.isArray(child)) child.forEach((each) => append(parent, each));
  else if (child instanceof Node) parent.append(child);
  else if (child || child === 0) parent.append(String(child));
}

/**
 * Changes only what differs, so that focus, selection and scrolling survive a refresh.
 * @param {Element} target @param {Child} content
 */
export function update(target, content) {
  patchChildren(target, el("div", {}, content));
}

/** @param {Node} target @param {Node} wanted */
function patchChildren(target, wanted) {
  const have = [...target.childNodes];
  const want = [...wanted.childNodes];
  want.forEach((node, i) => {
    const old = have.at(i);
    if (!old) target.appendChild(node);
    else if (old.nodeName !== node.nodeName) old.replaceWith(node);
    else if (!old.isEqualNode(node)) patch(old, node);
  });
  have.slice(want.length).forEach((node) => node.remove());
}

/** @param {Node} old @param {Node} node */
function patch(old, node) {
  if (!(old instanceof HTMLElement || old instanceof SVGElement) || !(node instanceof Element)) {
    old.nodeValue = node.nodeValue;
    return;
  }
  for (const name of old.getAttributeNames()) {
    // The viewer opens a <details>, and it stays so.
    if (!node.hasAttribute(name) && name !== "open") old.removeAttribute(name);
  }
  for (const { name, value } of node.attributes) {
    if (old.getAttribute(name) === value) continue;
    // The content security policy forbids the attribute, and allows the property.
    if (name === "style") old.style.cssText = value;
    else old.setAttribute(name, value);
  }
  patchChildren(old, node);
}
