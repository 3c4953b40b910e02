// Kaleido asks plotly for an image. It gets the page of figures in `layout.meta` instead, drawn by static/figures.js.
Plotly.toImage = async ({ layout }, { format, imageDataOnly }) => {
  const { page, millimetres, dpi } = layout.meta;
  const { svg, style, png } = await dtuFigures.toPage(page, millimetres);
  if (format === "png") {
    const [reader, image] = [new FileReader(), await png(dpi)];
    await new Promise((resolve) => ((reader.onload = resolve), reader.readAsDataURL(image)));
    return imageDataOnly ? reader.result.split(",")[1] : reader.result;
  }
  // For a PDF, kaleido prints the SVG. This style follows its own, and so sets the size of the paper.
  document.body.appendChild(document.createElement("style")).textContent = style;
  return imageDataOnly ? svg : dtuFigures.asAddress(svg);
};
