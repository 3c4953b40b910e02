// Draws a figure for the width that it has, so that no text prints over another, and turns figures into SVG and PNG.
// It needs only plotly: the pages, the report and the browser that draws files (app/report/browser.py) all use it.
window.dtuFigures = (() => {
  const USUAL_HEIGHT = 400;
  const NARROW = 700;
  const SMALLEST_FONT = 9;
  const LINE = 1.3;
  const NAMES_SHARE = 0.36;
  const MOST_WRAPPED = 40;
  const FONT = "Arial, Helvetica, 'Liberation Sans', sans-serif";
  const ruler = document.createElement("canvas").getContext("2d");

  const lines = (text) => text.split("<br>");
  function widthOf(text, size) {
    ruler.font = `${text.includes("<b>") ? "bold " : ""}${size}px ${FONT}`;
    const plain = (line) => line.replace(/<[^>]*>/g, "").replace(/&[#\w]+;/g, "x");
    return Math.max(...lines(text).map((line) => ruler.measureText(plain(line)).width));
  }

  // Breaks at the spaces that are not within a tag and, in names such as HALLMARK_MYC_TARGETS, after underscores.
  function wrapped(text, size, room) {
    if (widthOf(text, size) <= room) return text;
    const bold = text.includes("<b>") ? "<b>" : "";
    const wrap = (line) =>
      line.split(/(?<= |_(?=\D))(?![^<]*>)/).reduce((done, word) => {
        const fits = widthOf(`${bold}${lines(done).at(-1)}${word}`.trimEnd(), size) <= room;
        return fits ? done + word : `${done.trimEnd()}<br>${word}`;
      });
    return lines(text).map(wrap).join("<br>");
  }

  const marginOf = (layout) => ({ l: 56, r: 24, t: 32, b: 48, ...layout.margin });

  const axesOf = (layout, letter) => Object.keys(layout).filter((key) => key.startsWith(`${letter}axis`)).map((key) => layout[key]);
  const isNamed = (axis) => axis.ticktext?.length > 0 && axis.showticklabels !== false && axis.visible !== false;
  const mostLines = (labels) => Math.max(...labels.map((label) => lines(label).length));

  // Long names of rows would leave the plot no room. They are wrapped, and the rows made taller for that.
  function wrapRows(layout) {
    const [margin, height] = [marginOf(layout), layout.height];
    for (const axis of axesOf(layout, "y").filter((axis) => axis.ticktext?.length <= MOST_WRAPPED && axis.ticktext.length && !layout.meta?.genomic)) {
      const size = axis.tickfont?.size ?? 13;
      axis.ticktext = axis.ticktext.map((name) => wrapped(name, size, NAMES_SHARE * layout.width));
      if (mostLines(axis.ticktext) === 1) continue;
      const [low, high] = axis.domain ?? [0, 1];
      const needed = (axis.ticktext.length * (LINE * size * mostLines(axis.ticktext) + 6)) / (high - low);
      layout.height = Math.max(layout.height, Math.ceil(needed + margin.t + margin.b));
    }
    return layout.height - height;
  }

  // Names of columns lie flat if a few lines allow it. Else they stand upright, in as many lines as there is room for.
  // Gives the pixels that they need below the axis.
  function wrapColumns(axis, pixels) {
    if (!isNamed(axis) || !axis.ticktext.some((name) => /[A-Za-z]/.test(name))) return 15;
    const [names, size] = [axis.ticktext, axis.tickfont?.size ?? 13];
    const slot = pixels / Math.max(names.length, axis.range ? Math.abs(axis.range[1] - axis.range[0]) : 0) - 6;
    const widest = (labels) => Math.max(...labels.map((label) => widthOf(label, size)));
    const flat = names.map((name) => wrapped(name, size, slot));
    if (axis.tickangle !== -90 && widest(flat) <= slot && mostLines(flat) <= 4) return LINE * size * mostLines((axis.ticktext = flat));
    const upright = names.map((name) => wrapped(name, size, Math.max(90, 0.6 * widest(names))));
    if (LINE * size * mostLines(upright) <= slot) axis.ticktext = upright;
    return widest(axis.ticktext);
  }

  // `layout.meta.panels` counts panels that stand side by side, each with the axes of its number. They may share a y axis.
  function arrangePanels(layout, grown) {
    const { count, shared } = layout.meta.panels;
    const axes = (letter) => Array.from({ length: count }, (_, at) => layout[`${letter}axis${at ? at + 1 : ""}`]);
    const [xs, ys, margin] = [axes("x"), axes("y"), marginOf(layout)];
    const room = layout.width - margin.l - margin.r - (layout.legend?.orientation === "v" ? 180 : 0);
    const [gap, least] = shared ? [28, 150] : [84, xs[0].ticktext ? Math.max(60, 20 * xs[0].ticktext.length) : 95];
    const before = new Set(xs.map((axis) => axis.domain[0])).size;
    const rows = Math.ceil(count / Math.min(before, Math.max(1, Math.floor((room + gap) / (least + gap)))));
    const columns = Math.ceil(count / rows);
    if (shared && columns === before && !grown) return;
    const across = (room + gap) / columns - gap;
    const between = 75 + (xs[0].title ? 45 : 0) + Math.max(...xs.map((axis) => wrapColumns(axis, across)));
    const usual = rows > 1 || layout.width < NARROW ? 170 : layout.height - margin.t - margin.b;
    const tall = isNamed(ys[0]) ? (6 + 16 * mostLines(ys[0].ticktext)) * ys[0].ticktext.length : usual;
    const inner = rows * (tall + between) - between;
    layout.height = inner + margin.t + margin.b;
    xs.forEach((x, at) => {
      const [left, top] = [(at % columns) * (across + gap), inner - Math.floor(at / columns) * (tall + between)];
      x.domain = [left / room, Math.min((left + across) / room, 1)];
      ys[at].domain = [(top - tall) / inner, top / inner];
      if (shared && at) Object.assign(ys[at], at % columns ? { title: {}, showticklabels: false } : { title: { ...ys[0].title }, showticklabels: true });
    });
  }

  // Plotly widens a margin that is too small, but by drawing the whole figure a second time.
  function reserveMargins(layout, data) {
    const margin = (layout.margin = marginOf(layout));
    const [legend, before] = [layout.legend ?? {}, margin.t + margin.b];
    const reserve = (side, pixels) => (margin[side] = Math.max(margin[side], Math.ceil(pixels)));
    for (const [key, axis] of Object.entries(layout).filter(([key, axis]) => /^[xy]axis\d*$/.test(key) && axis.visible !== false)) {
      const title = axis.title?.text ? 8 + 16 * lines(axis.title.text).length : 0;
      const names = axis.showticklabels === false ? [""] : Array.from(axis.ticktext ?? ["00,000"], String);
      if (key[0] === "x") reserve(axis.side === "top" ? "t" : "b", 32 + title);
      else if (!axis.anchor || axis.anchor === "x") {
        reserve(axis.side === "right" ? "r" : "l", 12 + title + Math.max(...names.slice(0, 200).map((name) => widthOf(name, axis.tickfont?.size ?? 13))));
      }
    }
    const hasLegend = layout.showlegend ?? data.filter((trace) => trace.name && trace.showlegend !== false).length > 0;
    const inner = layout.height - before;
    if (hasLegend && legend.orientation !== "v" && !legend.yref) reserve("t", 44 + ((legend.y ?? 1.01) - 1) * inner);
    layout.height = inner + margin.t + margin.b;
  }

  function arrange(layout, data) {
    const grown = wrapRows(layout);
    reserveMargins(layout, data);
    if (layout.width < NARROW) {
      const below = { orientation: "h", xref: "container", x: 0.02, xanchor: "left", yref: "container", y: 0, yanchor: "bottom" };
      // A legend starts at the figure's edge, since the plot may be much narrower.
      const { l, r } = layout.margin;
      const left = l > 100 ? { x: (8 - l) / (layout.width - l - r), xanchor: "left" } : {};
      layout.legend = { ...layout.legend, ...(layout.legend?.orientation === "v" ? below : left), maxheight: 1000 };
    }
    if (layout.meta?.panels?.count > 1) arrangePanels(layout, grown);
    else if (layout.xaxis) wrapColumns(layout.xaxis, layout.width - layout.margin.l - layout.margin.r);
  }

  // A text's box has blank space above and below its letters, which a label's background covers. Words need a gap.
  function boxOf(node) {
    const { left, right, top, bottom } = node.getBoundingClientRect();
    const [x, y] = /rotate\(-?90/.test(node.getAttribute("transform")) ? [1, -1] : node.matches(".annotation-text") ? [-1, 0] : [-2, 1];
    return { left: left + x, right: right - x, top: top + y, bottom: bottom - y };
  }
  const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  const texts = (plot, selector) => [...plot.querySelectorAll(selector)].filter((node) => node.textContent.trim());
  const crowded = (nodes) => nodes.map(boxOf).some((box, at, all) => at && meet(box, all[at - 1]));
  const isPlaced = (note) => /paper|domain/.test(note.xref ?? "");

  // What can only be known from a drawn figure, as changes for Plotly.relayout.
  function corrections(plot, inner) {
    const [full, changes] = [plot._fullLayout, {}];
    // Plotly lets a tall legend cover a low plot.
    const frame = plot.querySelector(".main-svg").getBoundingClientRect();
    const legend = full.legend?.orientation === "h" && full.legend.y > 1 && plot.querySelector(".legend .bg")?.getBoundingClientRect();
    const covered = legend ? Math.ceil(legend.bottom - frame.top - full._size.t) : 0;
    if (inner && covered > 1) return { "margin.t": full._size.t + covered + 8, height: full.height + covered + 8 };
    // Legends and upright labels take their room from the plot, which gets it back.
    if (inner - full._size.h > 12) return { height: Math.round(full.height + inner - full._size.h) };
    const axes = Object.keys(full).filter((key) => /^[xy]axis\d*$/.test(key) && full[key].visible && full[key]._length);
    const inPanels = Boolean(plot.layout.xaxis2);
    // A title may reach into the gaps beside its plot, unless those are narrow.
    const overhang = inPanels && (plot.layout.meta?.panels?.shared || !plot.layout.meta?.panels) ? 10 : 60;
    const roomOf = ({ _id, _offset, _length }) => {
      const [middle, whole] = [_offset + _length / 2, _id[0] === "x" ? full.width : full.height];
      return Math.min(2 * Math.min(middle, whole - middle) - 10, inPanels || _id[0] === "y" ? _length + overhang : whole);
    };
    const fit = (path, text, size, room) => {
      const broken = wrapped(text, size, room);
      if (broken !== text) changes[`${path}.text`] = broken;
      const smaller = Math.max(SMALLEST_FONT, Math.floor((size * room) / widthOf(broken, size)));
      if (smaller < size) changes[`${path}.font.size`] = smaller;
    };
    for (const key of axes) {
      const [axis, title] = [full[key], plot.layout[key]?.title?.text];
      if (title) fit(`${key}.title`, title, axis.title.font.size, roomOf(axis));
      // Numbers can be thinned, but every name is needed.
      const ticks = texts(plot, `.${axis._id}tick text`);
      if (!ticks.some((tick) => /[A-Za-z]{2}|^[A-Za-z]/.test(tick.textContent)) || !crowded(ticks)) continue;
      if (key[0] === "x" && axis.tickangle !== -90) changes[`${key}.tickangle`] = -90;
      else if (axis.tickfont.size > SMALLEST_FONT) changes[`${key}.tickfont.size`] = SMALLEST_FONT;
    }
    full.annotations.forEach((note, at) => {
      const axis = full[note.xref.replace(/^x(\d*) domain$/, "xaxis$1")];
      if (axis?._length && note.x === 0.5) fit(`annotations[${at}]`, note.text, note.font.size, roomOf(axis));
    });
    if (Object.keys(changes).length) return changes;

    const notes = [...plot.querySelectorAll(".annotation")].filter((node) => isPlaced(full.annotations[node.dataset.index]));
    const boxes = [...notes, ...texts(plot, "[class^=g-x] text, [class^=g-y] text, .ytick text")].map((node) => node.getBoundingClientRect());
    const beyond = {
      t: frame.top - Math.min(...boxes.map((box) => box.top)),
      l: frame.left - Math.min(...boxes.map((box) => box.left)),
      b: Math.max(...boxes.map((box) => box.bottom)) - frame.bottom,
    };
    for (const [side, pixels] of Object.entries(beyond)) if (pixels > 1) changes[`margin.${side}`] = Math.ceil(full._size[side] + pixels + 3);
    // The axis of a figure with `labelled_bars` grows until the labels at their ends lie within it.
    const [left, right] = [0, full.xaxis._length].map((pixels) => frame.left + full.xaxis._offset + pixels);
    const labels = plot.layout.meta?.labelled_bars ? texts(plot, ".bartext").map(boxOf) : [];
    if (labels.some((box) => box.left < left - 2 || box.right > right + 2)) changes["xaxis.range"] = full.xaxis.range.map((end) => 1.4 * end);
    return changes;
  }

  // Leaves out what would still print over something more important. Labels of points are listed best first.
  function hideCollisions(plot) {
    const notes = [...plot.querySelectorAll(".annotation")].sort((a, b) => a.dataset.index - b.dataset.index);
    const labels = notes.filter((node) => !isPlaced(plot._fullLayout.annotations[node.dataset.index]));
    const optional = [...texts(plot, "[class$=tick] text"), ...labels, ...texts(plot, ".bartext, .heatmap-label text, .textpoint text")];
    for (const node of optional) node.style.opacity = "";
    const needed = [...texts(plot, "[class^=g-x] text, [class^=g-y] text, .legend text, .cbtitle text"), ...notes.filter((node) => !labels.includes(node))];
    const [taken, frame] = [needed.map((node) => boxOf(node.querySelector("text") ?? node)), plot.querySelector(".main-svg").getBoundingClientRect()];
    const hidden = optional.filter((node) => {
      const box = boxOf(node.querySelector("text") ?? node);
      const cut = box.left < frame.left - 2 || box.right > frame.right + 2 || box.top < frame.top - 1 || box.bottom > frame.bottom + 1;
      return cut || taken.some((other) => meet(box, other)) || !taken.push(box);
    });
    // A heat map has numbers in all its cells, or in none.
    const cells = texts(plot, ".heatmap-label text");
    if (cells.some((cell) => hidden.includes(cell))) hidden.push(...cells);
    for (const node of hidden) node.style.opacity = 0;
    return hidden;
  }

  // On screen, a cloud of points is a few paths and not an element for each, which is many times faster. Plotly draws
  // just one of its points, but still knows them all for the pointer and for a selection.
  const CLOUD = 400;
  const LAYERS = 4;
  function asCloud(trace) {
    const { mode, marker, error_y, hovertext } = trace;
    const isCloud = mode === "markers" && !error_y && typeof marker?.color === "string" && !marker.line && [hovertext, marker.symbol].some((each) => Array.isArray(each) && each.length > CLOUD);
    return isCloud ? { ...trace, marker: { ...marker, maxdisplayed: 1 } } : trace;
  }

  const outline = (symbol, r) =>
    ({
      "triangle-up": `m0,${-1.2 * r}l${-1.15 * r},${1.8 * r}h${2.3 * r}z`,
      diamond: `m0,${-1.3 * r}l${-1.3 * r},${1.3 * r}l${1.3 * r},${1.3 * r}l${1.3 * r},${-1.3 * r}z`,
    })[symbol] ?? `m${-r},0a${r},${r} 0 1 0 ${2 * r},0a${r},${r} 0 1 0 ${-2 * r},0`;

  function paintClouds(plot) {
    for (const old of plot.querySelectorAll(".cloud")) old.remove();
    for (const group of plot.querySelectorAll(".scatterlayer .trace")) {
      const { x, y, marker, xaxis, yaxis, selectedpoints } = group.__data__[0].trace;
      if (marker?.maxdisplayed !== 1) continue;
      const [across, up] = [xaxis, yaxis].map((id) => plot._fullLayout[id.replace(/^./, "$&axis")]);
      const [chosen, paths, outlines] = [selectedpoints && new Set(selectedpoints), Array(LAYERS + 1).fill(""), {}];
      for (let at = 0; at < x.length; at++) {
        const [left, top, symbol] = [across.c2p(x[at]), up.c2p(y[at]), Array.isArray(marker.symbol) ? marker.symbol[at] : marker.symbol];
        if (Number.isFinite(left + top)) paths[chosen?.has(at) ? LAYERS : at % LAYERS] += `M${left},${top}${(outlines[symbol] ??= outline(symbol, marker.size / 2))}`;
      }
      // Points of different layers add up where they overlap, so that density shows.
      paths.forEach((d, layer) => {
        const opacity = !chosen ? marker.opacity : layer === LAYERS ? 1 : 0.25;
        const fill = layer === LAYERS ? (group.__data__[0].trace.selected?.marker?.color ?? marker.color) : marker.color;
        group.append(element("path", { class: "cloud", d, fill, opacity }));
      });
    }
  }

  // Without a `height`, the figure is as tall as it needs to be.
  async function draw(plot, figure, { width, height, config }) {
    const layout = { height: USUAL_HEIGHT, ...structuredClone(figure.layout), width };
    arrange(layout, figure.data);
    const margin = marginOf(layout);
    // On screen a plot may shrink somewhat, since making up for that means drawing it again.
    const inner = height ? 0 : (layout.height - margin.t - margin.b) * (config.staticPlot ? 1 : 0.85);
    if (height) layout.height = height;
    const data = config.staticPlot ? figure.data : figure.data.map(asCloud);
    await Plotly.react(plot, data, layout, config);
    if (!plot.paintsClouds) plot.on("plotly_afterplot", (plot.paintsClouds = () => paintClouds(plot)));
    paintClouds(plot);
    for (let round = 0, changes; round < 8 && Object.keys((changes = corrections(plot, inner))).length; round++) {
      await Plotly.relayout(plot, changes);
    }
    return hideCollisions(plot);
  }

  const element = (name, attributes) => {
    const node = document.createElementNS("http://www.w3.org/2000/svg", name);
    for (const attribute of Object.entries(attributes)) node.setAttribute(...attribute);
    return node;
  };

  // One SVG of figures from top to bottom, under an optional title. A `height` is shared as their own heights are.
  async function toSvg({ figures, title }, width, height) {
    const sheet = element("svg", { class: "main-svg" });
    sheet.append(element("rect", { width: "100%", height: "100%", fill: "white" }));
    let top = 0;
    // The title is plain text, so its own < must not be read as a tag.
    for (const line of title ? lines(wrapped(`<b>${title.replaceAll("<", "\0")}`, 15, width - 16)) : []) {
      const size = Math.min(15, (15 * (width - 16)) / widthOf(`<b>${line}`, 15));
      const text = element("text", { x: 8, y: (top += 20) - 3, style: `font: bold ${size}px ${FONT}` });
      sheet.appendChild(text).textContent = line.replace("<b>", "").replaceAll("\0", "<");
    }
    const wanted = figures.map(({ layout }) => layout.height ?? USUAL_HEIGHT);
    const stretch = height && (height - top) / wanted.reduce((sum, each) => sum + each);
    for (const [at, figure] of figures.entries()) {
      const plot = document.body.appendChild(document.createElement("div"));
      plot.style.cssText = "position: fixed; top: 0; left: -20000px";
      try {
        const options = { width, height: stretch && Math.round(stretch * wanted[at]), config: { staticPlot: true } };
        for (const node of await draw(plot, structuredClone(figure), options)) node.remove();
        const own = plot._fullLayout.height;
        const drawn = new DOMParser().parseFromString(Plotly.Snapshot.toSVG(plot), "image/svg+xml").documentElement;
        sheet.appendChild(element("g", { transform: `translate(0,${top})` })).append(...drawn.childNodes);
        top += own;
      } finally {
        Plotly.purge(plot);
        plot.remove();
      }
    }
    sheet.setAttribute("viewBox", `0 0 ${width} ${top}`);
    return { sheet, width, height: top };
  }

  function markup({ sheet, width, height }, scale, unit = "") {
    sheet.setAttribute("width", `${Number((width * scale).toFixed(1))}${unit}`);
    sheet.setAttribute("height", `${Number((height * scale).toFixed(1))}${unit}`);
    return new XMLSerializer().serializeToString(sheet);
  }
  const asAddress = (svg) => `data:image/svg+xml,${encodeURIComponent(svg)}`;

  // A PNG states its resolution, which journals check, in a pHYs chunk. That may follow the 33 bytes of its header.
  function withResolution(png, dpi) {
    const chunk = new Uint8Array(21);
    const view = new DataView(chunk.buffer);
    view.setUint32(0, 9);
    chunk.set(new TextEncoder().encode("pHYs"), 4);
    for (const offset of [8, 12]) view.setUint32(offset, Math.round(dpi / 0.0254));
    chunk[16] = 1; // The unit is the metre.
    let crc = ~0;
    for (const byte of chunk.subarray(4, 17)) {
      crc ^= byte;
      for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
    }
    view.setInt32(17, ~crc);
    return new Blob([png.slice(0, 33), chunk, png.slice(33)], { type: "image/png" });
  }

  // Figures are drawn larger and scaled down, which turns 13-pixel text into the 7 points that journals ask for.
  const PIXELS_PER_MM = 96 / 25.4 / 0.72;

  // A page of figures at a size in millimetres: its `svg`, the `style` that prints just that, and a way to its PNG.
  async function toPage(page, widthMm, heightMm) {
    const drawn = await toSvg(page, Math.round(widthMm * PIXELS_PER_MM), heightMm && heightMm * PIXELS_PER_MM);
    const scale = widthMm / drawn.width;
    async function png(dpi) {
      const image = Object.assign(new Image(), { src: asAddress(markup(drawn, (scale * dpi) / 25.4)) });
      await image.decode();
      const [width, height] = [drawn.width, drawn.height].map((pixels) => Math.round((pixels * scale * dpi) / 25.4));
      const canvas = new OffscreenCanvas(width, height);
      canvas.getContext("2d").drawImage(image, 0, 0, width, height);
      return withResolution(await canvas.convertToBlob(), dpi);
    }
    const style = `@page { size: ${widthMm}mm ${Math.ceil(drawn.height * scale + 0.5)}mm; margin: 0 } body { margin: 0 } svg, img { display: block }`;
    return { svg: markup(drawn, scale, "mm"), style, png };
  }

  // For files that open without a server: draws a figure with a camera button, which saves it as an SVG.
  function drawAlone(plot, figure, width, page = { figures: [figure] }, widthMm = 180) {
    async function click() {
      const href = URL.createObjectURL(new Blob([(await toPage(page, widthMm)).svg], { type: "image/svg+xml" }));
      Object.assign(document.createElement("a"), { href, download: `${page.title || "figure"}.svg` }).click();
    }
    const camera = { name: "save", title: "Save as SVG", icon: Plotly.Icons.camera, click };
    const config = { displaylogo: false, modeBarButtons: [[camera]] };
    return draw(plot, { ...figure, layout: { ...figure.layout, dragmode: "zoom" } }, { width, config });
  }

  async function show(pages, widthMm) {
    const add = (name) => document.body.appendChild(document.createElement(name));
    for (const page of pages) {
      if (page.title) Object.assign(add("h3"), { textContent: page.title, style: `font-family: ${FONT}` });
      const width = Math.round(widthMm * PIXELS_PER_MM);
      for (const figure of page.figures) await drawAlone(add("div"), figure, width, page, widthMm);
    }
  }

  return { draw, drawAlone, show, hideCollisions, toPage, asAddress };
})();
