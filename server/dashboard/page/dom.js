// Builds and updates elements. A string always becomes text, never markup.

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id Of an input or a select. */
export const inputById = (id) => /** @type {HTMLInputElement} */ (byId(id));

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {...(Node|string)} children
 */
export function make(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/**
 * Gives `parent` these children, but keeps the nodes that would not change, so that focus and
 * selections survive a refresh and screen readers hear only news. Not for nodes with listeners.
 * @param {Node} parent
 * @param {...(Node|string)} children
 */
export function fill(parent, ...children) {
  children.forEach((child, index) => {
    const wanted = typeof child === 'string' ? new Text(child) : child;
    const present = parent.childNodes[index];
    if (!present) {
      parent.appendChild(wanted);
    } else if (present.cloneNode().isEqualNode(wanted.cloneNode())) {
      fill(present, ...Array.from(wanted.childNodes));
    } else {
      present.replaceWith(wanted);
    }
  });
  while (parent.childNodes.length > children.length) parent.lastChild?.remove();
}

/**
 * Shows or hides an element, and returns `shown`.
 * @param {string} id
 * @param {boolean} shown
 */
export function show(id, shown) {
  byId(id).hidden = !shown;
  return shown;
}

/**
 * @param {string} id Of a form, which is never sent anywhere.
 * @param {() => void} action
 */
export function onSubmit(id, action) {
  byId(id).addEventListener('submit', (event) => {
    event.preventDefault();
    action();
  });
}
