// The pages of an analysis (app/pages/analysis/): thresholds in the address, links between plots, and cell formats.
(() => {
  const parameter = (name) => new URL(location).searchParams.get(name) ?? "";

  // `dropped` are the parameters that would not fit the new ones.
  function change(query, dropped = []) {
    if (Object.entries(query).every(([name, value]) => parameter(name) === String(value ?? ""))) return;
    history.replaceState({}, ""); // A list of genes to step through holds the old thresholds.
    dtu.remember({ ...query, ...Object.fromEntries(dropped.map((name) => [name, null])) });
    dtu.redraw();
  }

  // Previous and Next. A list that only the browser knows, as it sorts and filters most grids, overrules the server's.
  function Steps({ previous, next, position }) {
    const { steps, at } = history.state ?? {};
    const make = React.createElement;
    function step(label, side, href, by) {
      const content = [make("span", { className: `icon icon-${side}`, style: { fontSize: 16 } }), label];
      if (steps) href = steps[at + by];
      if (!href) return make("span", { className: "link-button disabled", "aria-disabled": true }, ...content);
      const address = new URL(href, location);
      if (steps && parameter("scale") === "true") address.searchParams.set("scale", "true");
      const look = { className: `link-button ${label.toLowerCase()}-gene`, title: `Or press the ${side} arrow key` };
      const onClick = (event) => dtu.follow(event, { steps, at: at + by });
      return make("a", { href: address.pathname + address.search, onClick, ...look }, ...content);
    }
    const words = steps ? `${base(at + 1)} of ${base(steps.length)} in your table` : position;
    return make("div", { className: "contents" }, make("div", { className: "muted" }, words), step("Previous", "left", previous, -1), step("Next", "right", next, 1));
  }
  Object.assign(dtuComponents, { Steps });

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

  const base = (value) => value.toLocaleString("en-US");

  // The axis is not linear in the genome, so plotly cannot choose ticks for a zoomed view by itself.
  document.addEventListener("plot:relayout", ({ target: plot, detail: change }) => {
    if (!plot.layout.meta?.genomic || !Object.keys(change).some((key) => /^xaxis\.(auto)?range/.test(key))) return;
    const { genomic, drawn } = plot.layout.meta;
    const [left, right] = plot.layout.xaxis.range;
    const wanted = [0.06, 0.28, 0.5, 0.72, 0.94].map((share) => left + share * (right - left));
    const places = wanted.map((x) => Math.ceil(interpolate(x, drawn, genomic)));
    const tickvals = places.map((place) => interpolate(place - 0.5, genomic, drawn));
    Plotly.relayout(plot, { "xaxis.tickvals": tickvals, "xaxis.ticktext": places.map(base) });
  });

  // A click must mark too, since plotly reports no hover for a tap.
  function pointAt({ type, target, detail }) {
    if (!target.closest("#gene-model, #gene-features")) return;
    const feature = detail?.customdata ?? -1;
    markRows(document.querySelector("#gene-model .js-plotly-plot")?.layout?.meta.members[feature] ?? []);
    if (type === "plot:click" && feature >= 0) dash_clientside.set_props("gene-feature", { value: String(feature) });
  }
  for (const type of ["plot:hover", "plot:click"]) document.addEventListener(type, pointAt);
  // Plotly reuses the rows for whichever isoforms it draws next.
  document.addEventListener("plot:drawn", ({ target }) => target.closest("#gene-model") && markRows([]));

  document.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: ".previous-gene", ArrowRight: ".next-gene" }[event.key];
    const usesArrows = "input:not([type=checkbox]), textarea, [role=dialog], [role=menu], .grid";
    if (!step || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey || event.target.closest?.(usesArrows)) return;
    if (!document.body.classList.contains("navigating")) document.querySelector(`a${step}`)?.click();
  });

  // The next gene is fetched while this one is read, and a tab or gene while the pointer is on its link.
  const [READING_MS, POINTING_MS] = [300000, 10000];
  document.addEventListener("page:arrived", () =>
    setTimeout(() => dtu.fetchAhead(document.querySelector("a.next-gene")?.href, READING_MS), 30),
  );
  document.addEventListener("pointerover", ({ target }) => {
    const link = target.closest?.(".analysis .tabs a:not(.active), .analysis a.grid-link:not([download]), a.previous-gene");
    if (link) setTimeout(() => link.matches(":hover") && dtu.fetchAhead(link.href, POINTING_MS), 60);
  });

  // A download of a table follows the order that a click on a heading has given it.
  function sortDownload({ target }) {
    const link = target.closest?.("a[data-grid]");
    if (!link || !document.getElementById(link.dataset.grid)) return;
    const [address, grid] = [new URL((link.dataset.unsorted ??= link.href)), dash_ag_grid.getApi(link.dataset.grid)];
    const sorted = grid.getColumnState().find(({ sort }) => sort);
    // A paged grid shows the order of its address as a sorted column. Any other keeps that order until it is sorted.
    if (sorted || grid.getGridOption("rowModelType") === "infinite") for (const name of ["sort", "descending"]) address.searchParams.delete(name);
    if (sorted) address.searchParams.set("sort", sorted.colId);
    if (sorted?.sort === "desc") address.searchParams.set("descending", "true");
    link.href = address;
  }
  for (const type of ["click", "contextmenu"]) document.addEventListener(type, sortDownload, true);

  Object.assign(dtu, {
    explorer: { change },
    setThresholds(contrast, q, effect, defaults) {
      const size = Number((Math.max(parseFloat(effect) || 0, 0) / defaults.scale).toPrecision(10));
      const typed = String(q).trim().replace(",", ".").replace("−", "-");
      const level = typed === "" ? defaults.q : typed.endsWith("%") ? Number(typed.slice(0, -1)) / 100 : Number(typed);
      if (!(level >= 0 && level <= 1)) {
        dtu.notify(`'${q}' is no q-value. Type a number from 0 to 1, such as 0.05 or 1e-5.`, "yellow");
        return dash_clientside.set_props("analysis-q", { value: parameter("q") || String(defaults.q) });
      }
      change({ contrast: contrast === defaults.contrast ? null : contrast, q: level === defaults.q ? null : level, effect: size || null });
    },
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
