// Brings a part of the page up to date with a fresh copy. A node that stays is never moved or replaced, since it would
// lose its focus, selection and scroll. Children are matched by id, and otherwise by position.
function patch(node, fresh) {
  if (node.isEqualNode(fresh) || node.classList?.contains("chart")) return;
  if (node.nodeType !== Node.ELEMENT_NODE) {
    node.data = fresh.data;
    return;
  }
  // Whether a fold is open is the reader's choice.
  for (const { name } of [...node.attributes]) if (name !== "open" && !fresh.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (name !== "open") node.setAttribute(name, value);

  const kept = new Set([...fresh.children].map((child) => child.id));
  for (const child of [...node.children]) if (child.id && !kept.has(child.id)) child.remove();
  const byId = new Map([...node.children].map((child) => [child.id, child]));
  let next = node.firstChild;
  const dropNext = () => {
    const dropped = next;
    next = next.nextSibling;
    dropped.remove();
  };
  for (const wanted of [...fresh.childNodes]) {
    const alike = next && !next.id && next.nodeName === wanted.nodeName ? next : undefined;
    const match = wanted.id ? byId.get(wanted.id) : alike;
    while (match && next !== match && !next.id) dropNext();
    if (match === next) next = next.nextSibling;
    else node.insertBefore(match ?? wanted, next);
    if (match) patch(match, wanted);
  }
  while (next) dropNext();
}
