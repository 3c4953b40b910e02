// The pages of an analysis (app/pages/analysis/): thresholds in the address, links between plots, and cell formats.
window.dtu = (window.dash_clientside ??= {}).dtu ??= {};

(() => {
  const parameter = (name) => new URL(location).searchParams.get(name) ?? "";

  function change(query) {
    if (Object.entries(query).every(([name, value]) => parameter(name) === String(value ?? ""))) return;
    dtu.remember(query);
    dtu.redraw();
  }

  // The rows are tinted in the page itself, because having plotly restyle them would redraw the whole figure.
  function markRows(rows) {
    const groups = document.querySelectorAll("#gene-model .barlayer .trace");
    const bands = Array.from(groups).find((group) => group.__data__[0].trace.meta === "rows");
    bands?.querySelectorAll(".point").forEach((band, row) => band.classList.toggle("marked", rows.includes(row)));
  }

  function interpolate(x, from, to) {
    const at = Math.min(Math.max(from.findLastIndex((edge) => edge <= x), 0), from.length - 2);
    return to[at] + ((x - from[at]) * (to[at + 1] - to[at])) / (from[at + 1] - from[at]);
  }

  // Plotly finds a clicked point by hovering, and puts that off within 50 ms of the last hover. A quick click would
  // then name the point before. Ending the hover ends that wait.
  document.addEventListener("mousedown", ({ target }) => {
    const plot = target.matches?.(".nsewdrag") && target.closest(".js-plotly-plot");
    if (plot) Plotly.Fx.unhover(plot);
  }, true);

  const base = (value) => value.toLocaleString("en-US");
  const featureOf = (event) => event?.points?.[0]?.customdata ?? -1;

  Object.assign(dtu, {
    explorer: { change },
    setThresholds(contrast, q, effect, defaults) {
      const size = Number((Math.max(parseFloat(effect) || 0, 0) / defaults.scale).toPrecision(10));
      const level = Math.min(Math.max(parseFloat(q), 0), 1);
      change({
        contrast: contrast === defaults.contrast ? null : contrast,
        q: level === defaults.q || Number.isNaN(level) ? null : level,
        effect: size || null,
      });
    },
    chooseFeature(click) {
      if (featureOf(click) >= 0) dash_clientside.set_props("gene-feature", { value: String(featureOf(click)) });
    },
    // The axis is not linear in the genome, so plotly cannot choose ticks for a zoomed view by itself.
    retick(change) {
      const plot = document.querySelector("#gene-model .js-plotly-plot");
      if (!plot || !Object.keys(change ?? {}).some((key) => /^xaxis\.(auto)?range/.test(key))) return;
      const { genomic, drawn } = plot.layout.meta;
      const [left, right] = plot.layout.xaxis.range;
      const wanted = [0.06, 0.28, 0.5, 0.72, 0.94].map((share) => left + share * (right - left));
      const places = wanted.map((x) => Math.ceil(interpolate(x, drawn, genomic)));
      const tickvals = places.map((place) => interpolate(place - 0.5, genomic, drawn));
      Plotly.relayout(plot, { "xaxis.tickvals": tickvals, "xaxis.ticktext": places.map(base) });
    },
    // A click must mark too: plotly reports no hover for a tap, nor for a move that a click follows before it is handled.
    markIsoforms() {
      const members = document.querySelector("#gene-model .js-plotly-plot")?.layout?.meta.members;
      const events = dash_clientside.callback_context.triggered;
      const latest = events.find(({ prop_id }) => prop_id.endsWith(".clickData")) ?? events[0];
      markRows(members?.[featureOf(latest?.value)] ?? []);
    },
    // Plotly reuses the rows for whichever isoforms it draws next.
    unmarkIsoforms: () => markRows([]),
  });

  (window.dashMantineFunctions ??= {}).allOptions = ({ options }) => options;

  const points = (value) => {
    const digits = Math.abs(value) < 0.01 && value !== 0 ? 2 : 1;
    return `${value > 0 ? "+" : value < 0 ? "−" : ""}${Math.abs(100 * value).toFixed(digits)}`;
  };
  Object.assign((window.dashAgGridFunctions ??= {}), {
    formatChange: (value) => (typeof value === "number" ? `${points(value)}%` : ""),
    formatShare: (value) => (typeof value === "number" ? `${points(value).replace("+", "")}%` : ""),
    formatInterval: (row) => (typeof row?.delta_low === "number" ? `${points(row.delta_low)} to ${points(row.delta_high)}%` : ""),
    formatPlace: (row) => (row?.chrom && row.start > 0 ? `${row.chrom}:${base(row.start)}–${base(row.end)}` : ""),
  });
})();
