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

  // Rows go straight to AG Grid, and the first come with the page: Dash's own paging would draw the grid three times.
  function PagedGrid({ id, grid, firstRows, getRowsResponse, setProps }) {
    const asked = React.useRef();
    React.useEffect(() => void (getRowsResponse && asked.current?.successCallback(getRowsResponse.rowData, getRowsResponse.rowCount)), [getRowsResponse]);
    return React.useState(() => {
      let first = firstRows;
      function getRows(request) {
        const { startRow, endRow, sortModel } = (asked.current = request);
        if (first) request.successCallback(first.rowData, first.rowCount);
        else setProps({ getRowsRequest: { startRow, endRow, sortModel, at: Date.now() } });
        first = null;
      }
      const dashGridOptions = { ...grid.dashGridOptions, datasource: { getRows }, onGridReady() {} };
      return React.createElement(dash_ag_grid.AgGrid, { ...grid, id, dashGridOptions, rowModelType: "infinite", setProps() {} });
    })[0];
  }
  Object.assign((window.dtuComponents ??= {}), { PagedGrid });

  Object.assign((window.dashAgGridFunctions ??= {}), {
    formatCell: (kind, value) => (typeof value === "number" ? formats[kind](value).replace(/^-/, "−") : ""),
  });

  Object.assign((window.dashAgGridComponentFunctions ??= {}), {
    // A button for an action (app/components/actions.py), which also gets the cell's value as its argument `name`.
    Action: ({ value, label, name, call }) => {
      const values = JSON.stringify({ ...JSON.parse(call["data-values"]), [name]: value });
      return React.createElement("button", { type: "button", className: "link-button quiet", ...call, "data-values": values }, label);
    },
    Link: ({ data, hrefField, value, valueFormatted }) => {
      const [href, text] = [data?.[hrefField], valueFormatted ?? value ?? ""];
      return href ? React.createElement("a", { href, className: "grid-link", onClick: dtu.follow }, text) : text;
    },
  });
})();
