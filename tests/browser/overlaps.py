"""Measuring the text of exported figures."""

_FAULTS = """async () => {
  const pages = [...document.querySelectorAll(".dash-graph")].map(({ id, figure }) => [id, { figures: [figure] }]);
  for (const { dataset } of document.querySelectorAll(".export-page")) {
    pages.push([dataset.name, await (await fetch(dataset.page)).json()]);
  }
  const [faults, holder] = [[], document.body.appendChild(document.createElement("div"))];
  for (const [name, page] of pages) {
    for (const millimetres of [89, 180]) {
      holder.innerHTML = (await dtuFigures.toPage(page, millimetres)).svg;
      const sheet = holder.firstChild.getBoundingClientRect();
      const texts = [...holder.querySelectorAll("text")].filter((text) => text.textContent.trim());
      const boxes = texts.map((text) => text.getBoundingClientRect());
      const report = (...words) => faults.push(`${name} at ${millimetres} mm: ${words.join(" ")}`);
      // A box is a little taller than its letters, so two may share this many pixels.
      const shared = (a, b, low, high) => Math.min(a[high], b[high]) - Math.max(a[low], b[low]) > 2;
      boxes.forEach((box, at) => {
        const beyond = (low, high) => Math.max(sheet[low] - box[low], box[high] - sheet[high]) > 2;
        if (beyond("left", "right") || beyond("top", "bottom")) report(texts[at].textContent, "is cut off");
        boxes.slice(0, at).forEach((other, before) => {
          if (shared(box, other, "left", "right") && shared(box, other, "top", "bottom")) {
            report(texts[at].textContent, "meets", texts[before].textContent);
          }
        });
      });
    }
  }
  holder.remove();
  return pages.length ? faults : ["There is no figure."];
}"""


def text_faults(page):
    """Exports each figure of the page at 89 and 180 mm, and lists the texts that overlap or are cut off."""
    return page.evaluate(_FAULTS)
