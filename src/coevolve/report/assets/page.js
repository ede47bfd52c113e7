// Draws the charts, and follows a live run. An update patches the page, so that the reader's place in it is kept.
(() => {
  const POLL_MILLISECONDS = 1500;
  const drawn = new Map();
  let data;

  // Makes a change, then scrolls so that what the reader was looking at is where it was.
  async function inPlace(change) {
    const visible = (element) => element.getBoundingClientRect().bottom > 0 && element.offsetParent;
    const marks = [...document.querySelectorAll("main [id]")].filter(visible);
    const starts = (element) => element.getBoundingClientRect().top + window.scrollY;
    const anchor = marks.findLast((element) => starts(element) <= window.scrollY + window.innerHeight / 2);
    const before = anchor && starts(anchor);
    await change();
    if (anchor?.isConnected && window.scrollY) window.scrollBy(0, starts(anchor) - before);
  }

  function specOf({ history, pareto }, width, view) {
    if (history) return charts.history(data.history[history], width);
    return pareto ? charts.pareto(data.pareto, Number(pareto)) : charts.lineage(data.lineage, view?.signal("zoom"));
  }

  async function draw(element) {
    const earlier = drawn.get(element);
    const spec = specOf(element.dataset, element.clientWidth, earlier);
    earlier?.finalize();
    // A chart is empty while it is drawn, which would move all below it.
    element.style.minHeight = `${element.clientHeight}px`;
    const view = charts.draw(element, spec);
    drawn.set(element, view);
    view.addEventListener("click", (_, item) => item?.datum?.id && panel.show(item.datum.id));
    await view.runAsync();
    element.style.minHeight = "";
  }

  async function drawAll() {
    delete document.body.dataset.drawn;
    data = JSON.parse(document.getElementById("data").textContent);
    panel.update(data.details);
    await Promise.all([...document.querySelectorAll(".chart")].map(draw));
    document.body.dataset.drawn = "";
  }

  async function fetched(path) {
    const response = await fetch(path);
    if (!response.ok) throw new Error(response.statusText);
    return response.text();
  }

  function tell(text, className) {
    const connection = document.getElementById("connection");
    if (connection.className !== className) Object.assign(connection, { textContent: text, className });
  }

  async function follow(lastHeard) {
    try {
      if ((await fetched("version")) !== data.version) {
        const fresh = new DOMParser().parseFromString(await fetched("."), "text/html");
        await inPlace(() => {
          patch(document.querySelector("main"), fresh.querySelector("main"));
          return drawAll();
        });
      }
      lastHeard = new Date();
      tell("live", "live");
    } catch {
      tell(`The server has gone. This is the run as it was at ${lastHeard.toLocaleTimeString()}.`, "gone");
    }
    setTimeout(follow, POLL_MILLISECONDS, lastHeard);
  }

  let [width, resizing] = [window.innerWidth];
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawAll);
  window.addEventListener("resize", () => {
    if (window.innerWidth === width) return;
    width = window.innerWidth;
    clearTimeout(resizing);
    resizing = setTimeout(drawAll, 200);
  });
  drawAll().then(() => data.version && follow(new Date()));
})();
