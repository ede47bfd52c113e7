// Vega-Lite specifications. Text from a run goes only into data and titles, never into an expression.
const charts = (() => {
  const WIDE = 760;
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

  function history({ measure: name, names, fixed, points }, width) {
    const colours = { [names.start]: "amber", [names.best]: "blue", [names.holdout]: "green", [names.mean]: "faint" };
    const series = present(colours, points.map((each) => each.series));
    const legend = { columns: width < WIDE ? 1 : 4, labelLimit: 0, symbolOpacity: 1 };
    const tooltip = [{ field: "generation" }, { field: "series" }, { field: "value", format: ".4~g" }];
    const [curves, start] = [false, true].map((wanted) => points.filter((each) => (each.series === names.start) === wanted));
    const x = generations("generation");
    return {
      height: 220,
      encoding: { y: measure("value", name), color: { ...palette("series", series), legend } },
      layer: [
        { data: { values: curves }, mark: { type: "line", interpolate: "step-after" }, encoding: { x } },
        {
          data: { values: curves },
          mark: { type: "circle", size: 28, opacity: points.length > 200 ? 0.01 : 1, cursor: "pointer" },
          encoding: { x, tooltip },
        },
        { data: { values: fixed ? start : [] }, mark: { type: "rule", strokeDash: [4, 4] } },
        { data: { values: start }, mark: { type: "circle", size: 110, opacity: 1, cursor: "pointer" }, encoding: { x, tooltip } },
      ],
    };
  }

  function pareto({ axes, points }, index) {
    const sizes = { other: 30, "on the front": 110, start: 150, best: 220 };
    const colours = { best: "green", "on the front": "blue", start: "amber", other: "faint" };
    const values = points
      .map(({ id, role, values }) => ({ id, role, area: sizes[role], x: values[index], y: values[0] }))
      .sort((a, b) => a.area - b.area);
    return {
      height: 300,
      data: { values },
      mark: { type: "circle", cursor: "pointer", opacity: 0.85 },
      encoding: {
        x: measure("x", axes[index]),
        y: measure("y", axes[0]),
        color: palette("role", present(colours, values.map((each) => each.role))),
        size: { field: "area", type: "quantitative", scale: null },
        tooltip: { field: "id" },
      },
    };
  }

  // `zoomed` is the range that the reader has moved to, if any.
  function lineage({ lanes, nodes, edges }, zoomed) {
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
          params: [{ name: "zoom", select: zoom, bind: "scales", ...(zoomed?.x && { value: { x: zoomed.x } }) }],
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
      legend: { orient: "top", layout: { top: { direction: "vertical" } }, labelColor: faint, labelFontSize: 12 },
    };
    const sized = { ...spec, config, width: element.clientWidth, autosize: { type: "fit-x", contains: "padding" } };
    return new vega.View(vega.parse(vegaLite.compile(sized).spec), { renderer: "svg", container: element, hover: true });
  }

  return { history, pareto, lineage, draw };
})();
