// Cell formats and cell components of the data grid (app/components/grid.py).
(() => {
  const fixed = (value, digits) =>
    value.toLocaleString("en-US", { minimumFractionDigits: digits, maximumFractionDigits: digits });
  const formats = {
    count: (value) => fixed(value, 0),
    number: (value) => fixed(value, Math.abs(value) >= 100 ? 0 : Math.abs(value) >= 10 ? 1 : Math.abs(value) >= 1 ? 2 : 3),
    signed: (value) => (value > 0 ? "+" : "") + fixed(value, 2),
    percent: (value) => `${fixed(100 * value, 1)}%`,
    p_value: (value) => (value === 0 ? "< 1e-300" : value < 0.001 ? value.toExponential(1) : value.toPrecision(2)),
  };

  // The grid finds its parent, to read our variables there, by a :has() that could be any element. Once a browser has
  // tried that rule, each label that plotly measures takes milliseconds. We know the parent, and name it instead.
  const text = Object.getOwnPropertyDescriptor(Node.prototype, "textContent");
  Object.defineProperty(HTMLStyleElement.prototype, "textContent", {
    ...text,
    set(css) {
      text.set.call(this, css?.replace(/:has\(> :where\(\.ag-theme-params-\d+\)\):not\(:where\([^)]*\)\)/g, ".grid"));
    },
  });

  // The grid asks for one block at a time, so a request that is never answered must not hold up the later ones.
  const PATIENCE_MS = 15000;

  // Rows go straight to AG Grid, and the first come with the page: Dash's own paging would draw the grid three times.
  function PagedGrid({ id, grid, firstRows, getRowsResponse, setProps }) {
    const asked = React.useRef();
    React.useEffect(() => {
      if (!getRowsResponse || !asked.current) return;
      const { request, timer } = asked.current;
      clearTimeout(timer);
      request.successCallback(getRowsResponse.rowData, getRowsResponse.rowCount);
    }, [getRowsResponse]);
    return React.useState(() => {
      let first = firstRows;
      function getRows(request) {
        const { startRow, endRow, sortModel } = request;
        if (first) request.successCallback(first.rowData, first.rowCount);
        else {
          asked.current = { request, timer: setTimeout(() => request.api.isDestroyed() || request.failCallback(), PATIENCE_MS) };
          setProps({ getRowsRequest: { startRow, endRow, sortModel, at: Date.now() } });
        }
        first = null;
      }
      const dashGridOptions = { ...grid.dashGridOptions, datasource: { getRows }, onGridReady() {} };
      return React.createElement(dash_ag_grid.AgGrid, { ...grid, id, dashGridOptions, rowModelType: "infinite", setProps() {} });
    })[0];
  }
  Object.assign(dtuComponents, { PagedGrid });

  Object.assign((window.dashAgGridFunctions ??= {}), {
    formatCell: (kind, value) => (typeof value === "number" ? formats[kind](value).replace(/^-/, "−") : ""),
    // The arrow keys move within a grid. Tab leaves it, unless a cell is being edited.
    tabToNextCell: ({ editing, nextCellPosition }) => (editing && nextCellPosition) || false,
    tabToNextHeader: () => false,
  });

  // Enter opens what a cell holds, or else its row's gene. In a row without links it does what a click does.
  document.addEventListener("keydown", ({ key, target: cell }) => {
    if (key !== "Enter" || !cell.matches?.(".ag-cell") || cell.closest(".sheet")) return;
    const row = `[row-index="${cell.closest(".ag-row").getAttribute("row-index")}"]`;
    (cell.querySelector("a, button") ?? cell.closest(".grid").querySelector(`${row} a`) ?? cell).click();
  });

  // The genes of a grid as it is sorted and filtered now, each where it first appears. The server knows the order of a
  // paged grid, and that of an excerpt which was left as it came.
  function listOf(api, field, href) {
    const isExcerpt = api.getGridOption("context")?.isExcerpt && !api.getColumnState().some(({ sort }) => sort);
    if (!href.includes("/genes/") || api.getGridOption("rowModelType") === "infinite" || isExcerpt) return {};
    const [genes, geneOf] = [new Map(), (address) => address.split("?")[0]];
    api.forEachNodeAfterFilterAndSort(({ data: { [field]: own } }) => own && !genes.has(geneOf(own)) && genes.set(geneOf(own), own));
    return { steps: [...genes.values()], at: [...genes.keys()].indexOf(geneOf(href)) };
  }

  Object.assign((window.dashAgGridComponentFunctions ??= {}), {
    // A button for an action (app/components/actions.py), which also gets the cell's value as its argument `name`.
    Action: ({ value, label, name, call }) => {
      const values = JSON.stringify({ ...JSON.parse(call["data-values"]), [name]: value });
      return React.createElement("button", { type: "button", className: "link-button quiet", tabIndex: -1, ...call, "data-values": values }, label);
    },
    Link: ({ api, data, hrefField, value, valueFormatted }) => {
      const [href, text] = [data?.[hrefField], valueFormatted ?? value ?? ""];
      const onClick = (event) => dtu.follow(event, listOf(api, hrefField, href));
      return href ? React.createElement("a", { href, className: "grid-link", tabIndex: -1, onClick }, text) : text;
    },
  });
})();
