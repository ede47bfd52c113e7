// The panel that shows one candidate or failed attempt. Text from a run is only ever set as text.
const panel = (() => {
  const DIFF_CLASSES = { "+": "added", "-": "removed", "@": "gap" };
  const element = document.getElementById("detail");
  let details = {};
  let shown;
  let opener;

  function make(tag, properties, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  }

  function link(id) {
    const button = make("button", { className: "id" }, id.slice(0, 8));
    button.dataset.candidate = id;
    return button;
  }

  function part([kind, heading, text]) {
    const line = (each) => make("span", { className: DIFF_CLASSES[each[0]] ?? "" }, `${each}\n`);
    const content = kind === "diff" ? text.split("\n").slice(2).map(line) : [text];
    const body = make("pre", { className: kind }, ...content);
    return make("details", { open: kind !== "exchange" }, make("summary", {}, heading), body);
  }

  function content(id) {
    const { title = id.slice(0, 8), facts = [], parents = [], prompt, parts = [] } = details[id] ?? {};
    const rows = facts.map(([name, value]) => [name, [value]]);
    if (parents.length) rows.push(["parents", parents.map(link)]);
    if (prompt) rows.push(["prompt", [link(prompt)]]);
    const absent = make("p", {}, "This page leaves its text out. See it with ", make("code", {}, `coevolve show RUN ${id}`));
    return make(
      "div",
      {},
      make("button", { className: "close" }, "Close"),
      make("h2", { id: "detail-title" }, title),
      make("table", {}, ...rows.map(([name, cells]) => make("tr", {}, make("th", {}, name), make("td", {}, ...cells)))),
      ...(parts.length ? parts.map(part) : [absent]),
    );
  }

  function show(id) {
    if (!element.contains(document.activeElement)) opener = document.activeElement;
    shown = id;
    element.replaceChildren(content(id));
    element.hidden = false;
    element.scrollTop = 0;
    element.focus();
  }

  function close() {
    if (element.hidden) return;
    element.hidden = true;
    opener?.focus({ preventScroll: true });
  }

  function update(fresh) {
    details = fresh;
    if (!element.hidden && details[shown]) patch(element.firstChild, content(shown));
  }

  document.addEventListener("click", ({ target }) => {
    if (target.dataset?.candidate) show(target.dataset.candidate);
    else if (target.matches("#detail .close")) close();
  });
  document.addEventListener("keydown", ({ key }) => key === "Escape" && close());
  return { show, update };
})();
