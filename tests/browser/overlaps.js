// Exports pages of figures at 89 and 180 mm, and lists what a reader of the files could not read.
async (pages) => {
  // A box is a little taller than its letters, so two may share this many pixels.
  const SLACK = 2;
  const LEAST_POINTS = 4.8;
  const POINTS_PER_PIXEL = 0.75;
  const LEAST_PLOT = 0.3;
  const [faults, holder] = [[], document.body.appendChild(document.createElement("div"))];
  const shared = (a, b, low, high) => Math.min(a[high], b[high]) - Math.max(a[low], b[low]) > SLACK;
  const meet = (a, b) => shared(a, b, "left", "right") && shared(a, b, "top", "bottom");
  const beyond = (box, frame) => Math.max(frame.left - box.left, box.right - frame.right, frame.top - box.top, box.bottom - frame.bottom) > SLACK;
  const letters = (text) => new DOMParser().parseFromString(text, "text/html").body.textContent.replace(/\s/g, "");

  for (const [name, page] of pages) {
    for (const millimetres of [89, 180]) {
      const report = (...words) => faults.push(`${name} at ${millimetres} mm: ${words.join(" ")}`);
      holder.innerHTML = (await dtuFigures.toPage(page, millimetres)).svg;
      const sheet = holder.firstChild;
      const frame = sheet.getBoundingClientRect();
      const texts = [...sheet.querySelectorAll("text")].filter((text) => text.textContent.trim());
      const boxes = texts.map((text) => text.getBoundingClientRect());
      texts.forEach((text, at) => {
        const legend = text.closest(".legend")?.querySelector(".bg").getBoundingClientRect();
        if (beyond(boxes[at], frame) || (legend && beyond(boxes[at], legend))) report(text.textContent, "is cut off");
        const { a, b } = text.getCTM();
        if (parseFloat(text.style.fontSize) * Math.hypot(a, b) * POINTS_PER_PIXEL < LEAST_POINTS) report(text.textContent, "is too small");
        boxes.slice(0, at).forEach((other, before) => {
          if (meet(boxes[at], other)) report(text.textContent, "meets", texts[before].textContent);
        });
      });

      // Leaving a name out, or cutting two names to the same text, is no way to avoid an overlap.
      const written = texts.map((text) => text.textContent.replace(/\s/g, ""));
      for (const { layout, data } of page.figures) {
        const axes = Object.entries(layout).filter(([key, axis]) => /^[xy]axis$/.test(key) && axis.showticklabels !== false && axis.visible !== false);
        const keys = data.filter((trace) => trace.name && trace.showlegend !== false && layout.showlegend !== false).map((trace) => trace.name);
        const ends = data.filter((trace) => trace.textposition === "outside").flatMap((trace) => trace.text ?? []);
        for (const labels of [keys, ends, ...axes.map(([, axis]) => axis.ticktext ?? [])]) {
          const names = labels.map(letters).filter((label) => /[A-Za-z]{2}/.test(label));
          for (const [at, label] of names.entries()) {
            if (labels !== keys && !written.includes(label)) report(label, "is left out");
            if (label.includes("…") && names.indexOf(label) < at) report(label, "stands for two names");
          }
        }
      }
      for (const layer of sheet.querySelectorAll(".cartesianlayer")) {
        const legend = layer.parentNode.querySelector(".legend .bg")?.getBoundingClientRect();
        for (const [at, text] of texts.entries()) {
          if (legend && !text.closest(".legend") && meet(boxes[at], legend)) report(text.textContent, "lies under the legend");
        }
        const widths = [...layer.parentNode.querySelectorAll(".plotclip rect")].map((rect) => rect.width.baseVal.value);
        const room = widths.reduce((sum, width) => sum + width, 0) / sheet.viewBox.baseVal.width;
        if (widths.length && room < LEAST_PLOT) report("the labels leave the plot", `${Math.round(100 * room)}% of the width`);
      }
    }
  }
  holder.remove();
  return pages.length ? faults : ["There is no figure."];
}
