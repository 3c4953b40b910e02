// Saves the figure of a plot card as SVG, PNG, PDF or its source data (app/components/plot.py).
(() => {
  const DATA_FIELDS = ["x", "y", "base", "labels", "values", "text", "hovertext", "customdata"];
  let chosen;

  // A button stands for the figure in its card, or else for the page of figures at its `data-page`.
  document.addEventListener("click", (event) => {
    const button = event.target.closest?.(".export-figure, .export-page");
    if (!button) return;
    const graph = button.closest(".card").querySelector(".dash-graph");
    const { page, source } = button.dataset;
    const name = button.dataset.name.replace(/[^\p{L}\p{N}._-]+/gu, "_");
    chosen = { graph, page, name, source: graph?.figure.layout.meta?.source ?? source };
    dash_clientside.set_props("export-dialog", { opened: true });
  });

  // The figures of many genes take a while and can be refused, so they are no plain link (app/pages/analysis/export.py).
  document.addEventListener("click", async ({ target }) => {
    const button = target.closest?.("button[data-figures]");
    if (!button) return;
    const [address, value] = [new URL(button.dataset.figures, location), (id) => document.getElementById(id).value];
    address.searchParams.set("genes", value("export-genes"));
    address.searchParams.set("width", parseInt(value("export-genes-width")));
    button.disabled = true;
    try {
      const response = await fetch(address);
      if (response.ok) saveParts([await response.blob()], response.headers.get("Content-Type"), address.pathname.split("/").pop());
      else dtu.notify((await response.json()).error.message, "yellow");
    } catch {
      dtu.notify("The server does not answer. Try again.", "yellow");
    }
    button.disabled = false;
  });

  // The figure as the server sent it, but zoomed as it is now.
  function asShown({ figure, firstChild: plot }) {
    const layout = { ...figure.layout };
    for (const [key, { range, autorange, tickvals, ticktext }] of Object.entries(plot.layout ?? {}).filter(([key]) => /^[xy]axis\d*$/.test(key))) {
      if (autorange === false) layout[key] = { ...layout[key], range, autorange, ...(tickvals && { tickvals, ticktext }) };
    }
    return { data: figure.data, layout };
  }

  function saveParts(parts, type, name) {
    const address = URL.createObjectURL(new Blob(parts, { type }));
    dtu.save(address, name);
    setTimeout(() => URL.revokeObjectURL(address), 60000);
  }

  // Browsers write PDF by printing, which keeps the drawing as vectors and embeds its fonts.
  function print({ svg, style }) {
    document.querySelector("#figure-to-print")?.remove();
    const frame = Object.assign(document.createElement("iframe"), { id: "figure-to-print", tabIndex: -1 });
    frame.style.cssText = "position: fixed; left: -20000px";
    frame.srcdoc = `<!DOCTYPE html><title>${chosen.name}</title><style>${style}</style>${svg}`;
    frame.onload = () => frame.contentWindow.print();
    document.body.append(frame);
  }

  // The server draws a gene's figure itself, and so can send its PDF. False where it has no browser, or is busy.
  async function savedByServer({ page, name }, widthMm) {
    dtu.notify("Drawing the PDF…", "teal");
    const answer = await fetch(`${page.replace("/gene.json?", "/gene.pdf?")}&width=${widthMm}`);
    if (answer.ok) saveParts([await answer.blob()], "application/pdf", `${name}.pdf`);
    return answer.ok;
  }

  async function saveImage(format, widthMm, heightMm, dpi) {
    if (format === "pdf" && chosen.page && !heightMm && (await savedByServer(chosen, widthMm))) return;
    await dtu.loadPlotly();
    const page = chosen.page ? await (await fetch(chosen.page)).json() : { figures: [asShown(chosen.graph)] };
    const drawn = await dtuFigures.toPage(page, widthMm, heightMm);
    if (format === "pdf") print(drawn);
    else if (format === "png") saveParts([await drawn.png(Number(dpi))], "image/png", `${chosen.name}.png`);
    else saveParts([drawn.svg], "image/svg+xml", `${chosen.name}.svg`);
  }

  // Labels are plotly's HTML. A parsed document runs and loads nothing.
  const plain = (label) =>
    /[<&]/.test(label)
      ? new DOMParser().parseFromString(label.replaceAll("<br>", "; "), "text/html").body.textContent
      : label;

  function cell(value) {
    if (typeof value === "number") return Number.isNaN(value) ? "" : String(Number(value.toPrecision(10)));
    if (value === null || value === undefined) return "";
    if (typeof value === "object") return cell(Array.from(value).join("; "));
    // The leading quote keeps a spreadsheet from running the text as a formula.
    return `"${plain(String(value)).replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`;
  }

  function points(trace) {
    const series = trace.name;
    if (trace.z?.length) {
      const line = (values, j) => Array.from(values, (z, i) => ({ series, x: trace.x?.[i] ?? i, y: trace.y?.[j] ?? j, z }));
      return Array.from(trace.z).flatMap(line);
    }
    const fields = DATA_FIELDS.filter((field) => typeof trace[field] === "object" && trace[field]?.length);
    const length = Math.max(0, ...fields.map((field) => trace[field].length));
    return Array.from({ length }, (_, i) => Object.fromEntries([["series", series], ...fields.map((f) => [f, trace[f][i]])]));
  }

  function saveData() {
    if (chosen.source) return dtu.save(chosen.source, "");
    const plot = chosen.graph.firstChild;
    const rows = plot._fullData.filter((trace) => trace.visible === true).flatMap(points);
    const fields = ["series", ...DATA_FIELDS, "z"].filter((field) => rows.some((row) => field in row));
    const headings = fields.map((field) => plot.layout[`${field}axis`]?.title?.text || field);
    const lines = [headings, ...rows.map((row) => fields.map((field) => row[field]))];
    saveParts(lines.map((line) => `${line.map(cell).join(",")}\n`), "text/csv", `${chosen.name}.csv`);
  }

  dtu.exportFigure = (_svg, _png, _pdf, _data, width, height, dpi) => {
    const kind = dash_clientside.callback_context.triggered_id.replace("export-", "");
    if (kind === "data") saveData();
    else saveImage(kind, width || 180, height || undefined, dpi).catch(() => dtu.notify("The figure is too large to export."));
  };
})();
