// Vega-Lite specifications. Text from a run goes only into data and titles, never into an expression.
const charts = (() => {
  const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
  const palette = (field, colours) => ({
    field,
    type: "nominal",
    title: null,
    scale: { domain: Object.keys(colours), range: Object.values(colours).map(colour) },
  });
  const present = (colours, names) => Object.fromEntries(Object.entries(colours).filter(([name]) => names.includes(name)));
  const generations = (field) => ({
    field,
    type: "quantitative",
    title: "generation",
    axis: { format: "d", tickMinStep: 1, grid: false },
    scale: { nice: false, padding: 10 },
  });
  const measure = (field, title) => ({ field, type: "quantitative", title, scale: { zero: false, padding: 10 } });

  function history(values) {
    const series = present({ best: "blue", mean: "faint", holdout: "green" }, values.map((each) => each.series));
    return {
      height: 220,
      data: { values },
      encoding: { x: generations("generation"), y: measure("value", null), color: palette("series", series) },
      layer: [
        { mark: { type: "line", interpolate: "step-after" } },
        {
          mark: { type: "circle", size: 28, opacity: values.length > 200 ? 0.01 : 1, cursor: "pointer" },
          encoding: { tooltip: [{ field: "generation" }, { field: "series" }, { field: "value", format: ".4~g" }] },
        },
      ],
    };
  }

  function pareto({ axes, points }, index) {
    const order = ["other", "front", "best"];
    const values = points
      .map(({ id, role, values }) => ({ id, role, x: values[index], y: values[0] }))
      .sort((a, b) => order.indexOf(a.role) - order.indexOf(b.role));
    return {
      height: 300,
      data: { values },
      mark: { type: "circle", cursor: "pointer", opacity: 0.85 },
      encoding: {
        x: measure("x", axes[index]),
        y: measure("y", axes[0]),
        color: palette("role", { best: "green", front: "blue", other: "faint" }),
        size: { field: "role", legend: null, scale: { domain: order, range: [30, 110, 220] } },
        tooltip: { field: "id" },
      },
    };
  }

  function lineage({ lanes, nodes, edges }) {
    const colours = present({ prompt: "violet", program: "blue", evaluator: "amber", config: "blue" }, lanes);
    const kinds = present({ parent: "faint", wrote: "violet", exposed: "red" }, edges.map((each) => each.kind));
    const y = { field: "y", type: "quantitative", axis: null, scale: { domain: [lanes.length, 0], nice: false } };
    const emphasis = (strong, weak) => ({ condition: { test: "datum.line", value: strong }, value: weak });
    const zoom = { type: "interval", encodings: ["x"], zoom: "wheel![event.shiftKey]" };
    return {
      height: Math.max(280, 150 * lanes.length),
      resolve: { scale: { color: "independent" } },
      layer: [
        {
          data: { values: edges },
          mark: { type: "rule", clip: true },
          encoding: {
            x: generations("x"), y, x2: { field: "x2" }, y2: { field: "y2" },
            color: { ...palette("kind", kinds), legend: { symbolType: "stroke" } },
            opacity: emphasis(0.9, 0.14),
            strokeWidth: emphasis(1.6, 1),
          },
        },
        {
          data: { values: nodes },
          params: [{ name: "zoom", select: zoom, bind: "scales" }],
          mark: { type: "circle", cursor: "pointer", clip: true },
          encoding: {
            x: generations("x"), y,
            color: palette("track", colours),
            size: emphasis(130, 36),
            opacity: emphasis(1, 0.55),
            tooltip: { field: "id" },
          },
        },
      ],
    };
  }

  function draw(element, spec) {
    const [faint, rule] = [colour("faint"), colour("rule")];
    const config = {
      background: null,
      font: "system-ui, sans-serif",
      view: { stroke: null },
      axis: { labelColor: faint, titleColor: faint, titleFontWeight: 500, gridColor: rule, domainColor: rule, tickColor: rule },
      legend: { orient: "top", labelColor: faint, labelFontSize: 12 },
    };
    const sized = { ...spec, config, width: element.clientWidth, autosize: { type: "fit-x", contains: "padding" } };
    return new vega.View(vega.parse(vegaLite.compile(sized).spec), { renderer: "svg", container: element, hover: true });
  }

  return { history, pareto, lineage, draw };
})();
