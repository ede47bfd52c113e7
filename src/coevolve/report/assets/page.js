// Draws the charts, shows a candidate on a click, and follows a live run. Text from a run is only ever set as text.
(() => {
  const POLL_MILLISECONDS = 1500;
  const DIFF_CLASSES = { "+": "added", "-": "removed", "@": "gap" };
  const panel = document.getElementById("detail");
  let data;
  let views = [];

  function make(tag, properties, ...children) {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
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

  function show(id) {
    const { track = "candidate", facts = [], parents = [], prompt, parts } = data.candidates[id] ?? {};
    const rows = facts.map(([name, value]) => [name, [value]]);
    if (parents.length) rows.push(["parents", parents.map(link)]);
    if (prompt) rows.push(["prompt", [link(prompt)]]);
    const absent = make("p", {}, "This page leaves its text out. See it with ", make("code", {}, `coevolve show RUN ${id}`));
    panel.replaceChildren(
      make("button", { className: "close", onclick: () => (panel.hidden = true) }, "Close"),
      make("h2", {}, `${track} ${id.slice(0, 8)}`),
      make("table", {}, ...rows.map(([name, cells]) => make("tr", {}, make("th", {}, name), make("td", {}, ...cells)))),
      ...(parts ? parts.map(part) : [absent]),
    );
    panel.hidden = false;
    panel.scrollTop = 0;
  }

  function specOf({ history, pareto }) {
    if (history) return charts.history(data.history[history]);
    return pareto ? charts.pareto(data.pareto, Number(pareto)) : charts.lineage(data.lineage);
  }

  async function drawAll() {
    delete document.body.dataset.drawn;
    data = JSON.parse(document.getElementById("data").textContent);
    views.forEach((view) => view.finalize());
    views = [...document.querySelectorAll(".chart")].map((element) => charts.draw(element, specOf(element.dataset)));
    for (const view of views) view.addEventListener("click", (_, item) => item?.datum?.id && show(item.datum.id));
    await Promise.all(views.map((view) => view.runAsync()));
    document.body.dataset.drawn = "";
  }

  async function follow() {
    try {
      if ((await (await fetch("version")).text()) !== data.version) {
        const fresh = new DOMParser().parseFromString(await (await fetch(".")).text(), "text/html");
        const top = window.scrollY;
        document.querySelector("main").replaceWith(fresh.querySelector("main") ?? document.querySelector("main"));
        await drawAll();
        window.scrollTo(0, top);
      }
    } catch {
      // The server has gone, or is restarting. The page stays as it is, and asks again.
    }
    setTimeout(follow, POLL_MILLISECONDS);
  }

  let resizing;
  document.addEventListener("click", ({ target }) => target.dataset?.candidate && show(target.dataset.candidate));
  document.addEventListener("keydown", ({ key }) => key === "Escape" && (panel.hidden = true));
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawAll);
  window.addEventListener("resize", () => {
    clearTimeout(resizing);
    resizing = setTimeout(drawAll, 200);
  });
  drawAll().then(() => data.version && follow());
})();
