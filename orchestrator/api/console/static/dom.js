// Builds and updates elements. A string only ever becomes a text node, never markup.

/** `h("a.button", { href }, "Open")`. Attributes and children that are null or false are left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (!isPresent(value)) continue;
    if (name.startsWith("on")) element[name] = value;
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  for (const child of children.flat(Infinity)) if (isPresent(child)) element.append(child);
  return element;
}

/** Gives an element these children, changing only what differs, so focus and selection survive. */
export function update(element, ...children) {
  patchChildren(element, h("div", children));
}

function isPresent(value) {
  return value !== null && value !== undefined && value !== false;
}

function patchChildren(old, fresh) {
  const wanted = [...fresh.childNodes];
  wanted.forEach((child, at) => {
    const current = old.childNodes[at];
    if (!current) old.append(child);
    else if (!current.isEqualNode(child)) patch(current, child);
  });
  while (old.childNodes.length > wanted.length) old.lastChild.remove();
}

function patch(old, fresh) {
  if (old.nodeName !== fresh.nodeName || !(fresh instanceof Element)) return old.replaceWith(fresh);
  for (const name of old.getAttributeNames())
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) {
    if (name === "style")
      old.style.cssText = value; // The page's policy forbids the attribute.
    else old.setAttribute(name, value);
  }
  old.onclick = fresh.onclick;
  old.onkeydown = fresh.onkeydown;
  patchChildren(old, fresh);
}
