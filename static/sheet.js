// Edits of the sample sheet (app/components/sheet_editor.py). After each, the sheet goes to the page's store.
(() => {
  const grid = () => dash_ag_grid.getApi("sheet-grid");
  const definitions = () => grid().getColumnDefs().filter((definition) => definition.field);
  const set = (id, props) => dash_clientside.set_props(id, props);

  const KEY = " row"; // See app/components/sheet_edits.py.
  const store = () => document.querySelector(".sheet").dataset.store;
  let isTyping = false;

  function publish(dropped = [], added = []) {
    const [fields, rows] = [[...definitions().map((definition) => definition.field), ...added], []];
    // The order of the file, however the grid is sorted: the first group is the default reference.
    grid().forEachLeafNode((node) => {
      const own = KEY in node.data ? [...fields, KEY] : fields;
      if (!dropped.includes(node)) rows.push(Object.fromEntries(own.map((field) => [field, node.data[field] ?? ""])));
    });
    isTyping = false;
    set(store(), { data: rows });
    return rows;
  }

  // The grid tells of an edit only a moment later, so a click on Run or Save would overtake it.
  function finishTyping({ target }) {
    if (!isTyping || target.closest?.(".sheet") || !document.querySelector(".sheet")) return;
    grid().stopEditing();
    publish();
  }
  document.addEventListener("click", finishTyping, true);
  for (const type of ["input", "keydown"]) {
    document.addEventListener(type, ({ target }) => (isTyping ||= Boolean(target.closest?.(".sheet"))), true);
  }

  function ticked() {
    const nodes = grid().getSelectedNodes();
    if (!nodes.length) dtu.notify("Tick some rows first.", "yellow");
    return nodes;
  }

  const tools = {
    fill(column, value) {
      for (const node of ticked()) node.setDataValue(column, value ?? "");
      grid().deselectAll();
      publish();
    },
    remove() {
      const nodes = ticked();
      if (nodes.length === grid().getDisplayedRowCount()) dtu.notify("A study needs some samples.", "yellow");
      else if (nodes.length) set("sheet-grid", { rowData: publish(nodes) });
    },
    add(_column, _value, typed) {
      const [name, columnDefs] = [(typed ?? "").trim(), definitions()];
      const fields = columnDefs.map((definition) => definition.field);
      if (!name || fields.includes(name)) return dtu.notify("Type a name that no column has yet.", "yellow");
      const place = fields.includes("path") ? fields.indexOf("path") : fields.length;
      columnDefs.splice(place, 0, { field: name, headerName: name, editable: true, cellDataType: "text" });
      set("sheet-grid", { columnDefs });
      set("sheet-column", { data: [...fields.filter((field) => !["sample", "path"].includes(field)), name], value: name });
      set("sheet-new-column", { value: "" });
      publish([], [name]);
    },
    undo: () => set(store(), { data: [] }),
  };

  dtu.editSheet = (_fill, _remove, _add, _undo, changes, ...values) => {
    const { triggered, triggered_id: id } = dash_clientside.callback_context;
    if (id === "sheet-grid" && changes) publish();
    else if (triggered[0]?.value) tools[id.replace("sheet-", "")](...values);
  };

  document.addEventListener("paste", (event) => {
    if (!document.activeElement?.closest(".sheet")) return;
    const lines = event.clipboardData.getData("text").replace(/\r?\n$/, "").split(/\r?\n/);
    const [block, corner] = [lines.map((line) => line.split("\t")), grid().getFocusedCell()];
    if (!corner || (block.flat().length === 1 && grid().getEditingCells().length)) return;
    event.preventDefault();
    grid().stopEditing(true);
    const shown = grid().getAllDisplayedColumns();
    const columns = shown.slice(shown.indexOf(corner.column));
    if (corner.rowIndex + block.length > grid().getDisplayedRowCount() || block[0].length > columns.length) {
      return dtu.notify("These cells do not fit here. Copy them without their heading, or add columns first.");
    }
    block.forEach((values, line) => {
      const node = grid().getDisplayedRowAtIndex(corner.rowIndex + line);
      values.forEach((value, at) => columns[at]?.isCellEditable(node) && node.setDataValue(columns[at], value));
    });
    publish();
  });
})();
