// What is wrong with the look of the page: things that stick out sideways, and text that is hard to read.
() => {
  const LEAST_CONTRAST = 4.5; // WCAG 2, level AA.
  const faults = new Set();
  const name = (element) => `${element.localName}.${element.className} "${element.textContent.slice(0, 30)}"`;
  const ancestors = (element) => (element ? [element, ...ancestors(element.parentElement)] : []);

  const pixel = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  function luminance(layers) {
    for (pixel.fillStyle of ["white", ...layers]) pixel.fillRect(0, 0, 1, 1);
    const linear = [...pixel.getImageData(0, 0, 1, 1).data].map((byte) => (byte < 11 ? byte / 3295 : ((byte / 255 + 0.055) / 1.055) ** 2.4));
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2];
  }

  if (document.documentElement.scrollWidth > innerWidth) faults.add("The page scrolls sideways");
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  for (let text; (text = texts.nextNode()); ) {
    const [element, range] = [text.parentElement, new Range()];
    const isShown = text.data.trim() && element.checkVisibility({ opacityProperty: true, visibilityProperty: true });
    if (!isShown || element.closest("svg, .ag-aria-description-container, :disabled, .disabled, [data-disabled]")) continue;
    const styles = ancestors(element).map((each) => getComputedStyle(each));
    const behind = styles.map((style) => style.backgroundColor).reverse();
    const [dark, light] = [luminance(behind), luminance([...behind, styles[0].color])].sort((a, b) => a - b);
    if ((light + 0.05) / (dark + 0.05) < LEAST_CONTRAST) faults.add(`Too faint: ${name(element)}`);

    range.selectNode(text);
    const frame = element.closest(".card, .stat, [role=dialog], body");
    const isClipped = styles.slice(0, ancestors(element).indexOf(frame)).some((style) => style.overflowX !== "visible");
    if (!isClipped && range.getBoundingClientRect().right > frame.getBoundingClientRect().right) faults.add(`Sticks out: ${name(element)}`);
  }
  return [...faults];
}
