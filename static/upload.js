// Resumable uploads of files and folders, over the server's subset of tus (app/components/upload.py).
// The queue lives here and not in a page, so it carries on while the user looks at other pages.
(() => {
  // A proxy may hold a piece back until it is whole, so pieces start small, for links that drop often, and then grow.
  const [FIRST_PIECE, LARGEST_PIECE] = [2 ** 20, 32 * 2 ** 20];
  const AT_ONCE = 3;
  const LONGEST_WAIT_MS = 15000;
  // Pipelines leave indexes, tracks and reports beside their results; no reader wants them.
  const UNWANTED = /(^|\/)(\.[^/]|__MACOSX\/|Thumbs\.db$)|\.(bai|csi|crai|tbi|bw|bigwig|html|png|svg|pdf)$/i;

  const batches = new Map();

  class Refused extends Error {}

  function send(method, address, headers, { body, onProgress, signal } = {}) {
    return new Promise((resolve, reject) => {
      const request = new XMLHttpRequest();
      const abort = () => request.abort();
      request.open(method, address);
      for (const header of Object.entries({ "Tus-Resumable": "1.0.0", ...headers })) request.setRequestHeader(...header);
      request.upload.onprogress = (event) => onProgress?.(event.loaded);
      request.onloadend = () => {
        signal?.removeEventListener("abort", abort);
        // No answer, a proxy without its server, or another offset than we thought.
        const passing = [0, 409, 502, 503, 504].includes(request.status);
        if (passing) reject(new Error("interrupted"));
        else resolve(request);
      };
      signal?.addEventListener("abort", abort);
      request.send(body);
    });
  }

  function accepted(response) {
    if (response.status < 300) return response;
    const isJson = response.getResponseHeader("Content-Type")?.includes("json");
    const words = isJson && response.responseText && JSON.parse(response.responseText).error?.message;
    throw new Refused(words || `The server refused it (status ${response.status}).`);
  }

  // Tries again for as long as the connection is lost. A refusal is thrown.
  async function persist(batch, attempt) {
    for (let wait = 500, isRetry = false; !batch.stop.signal.aborted; wait = Math.min(2 * wait, LONGEST_WAIT_MS)) {
      try {
        return await attempt(isRetry);
      } catch (error) {
        if (error instanceof Refused) throw error;
        isRetry = batch.isCutOff = !batch.stop.signal.aborted;
        if (isRetry) await new Promise((resume) => setTimeout(resume, wait));
      }
    }
  }

  async function transfer(batch, entry, isRetry) {
    const [{ file }, address] = [entry, dtu.url(`api/uploads/${entry.id}`)];
    let offset = isRetry ? +accepted(await send("HEAD", address, {})).getResponseHeader("Upload-Offset") : entry.sent;
    for (let piece = FIRST_PIECE; offset < file.size; piece = Math.min(4 * piece, LARGEST_PIECE)) {
      const body = file.slice(offset, offset + piece);
      // To a request, a file that has gone looks like a dropped connection, which would be retried for ever.
      await body.slice(0, 1).arrayBuffer().catch(() => {
        throw new Refused("It was moved or changed while it was being sent. Add it again.");
      });
      const headers = { "Upload-Offset": offset, "Content-Type": "application/offset+octet-stream" };
      const onProgress = (bytes) => ([entry.sent, batch.isCutOff] = [offset + bytes, false]);
      batch.stop.signal.throwIfAborted();
      const response = accepted(await send("PATCH", address, headers, { body, onProgress, signal: batch.stop.signal }));
      offset = +response.getResponseHeader("Upload-Offset");
    }
  }

  async function work(batch) {
    batch.workers++;
    while (batch.next < batch.entries.length) {
      const entry = batch.entries[batch.next++];
      await persist(batch, (isRetry) => transfer(batch, entry, isRetry)).catch((error) => {
        const isReplaced = batch.entries.findLast(({ path }) => path === entry.path) !== entry;
        if (!isReplaced) batch.refusals.push(`${entry.path}: ${error.message}`);
      });
      Object.assign(entry, { sent: entry.file.size, done: true });
    }
    batch.workers--;
    endIfDone(batch);
  }

  function endIfDone(batch) {
    if (batch.workers || batch.announcing) return;
    batches.delete(batch.id);
    const more = batch.refusals.length > 1 ? ` ${batch.refusals.length - 1} more were refused too.` : "";
    if (batch.refusals.length) dtu.notify(batch.refusals[0] + more);
    tellPage(batch);
  }

  // Tells the page of a batch that its files have changed. A page that is still being drawn is told once it is there.
  function tellPage(batch) {
    show();
    if (document.body.classList.contains("navigating")) return setTimeout(tellPage, 100, batch);
    const [zone, at] = [document.querySelector(`.dropzone[data-batch="${CSS.escape(batch.id)}"]`), Date.now()];
    if (zone) dash_clientside.set_props(zone.dataset.store, { data: { at } });
    else if (batch.elsewhere) dash_clientside.set_props("action", { data: { name: batch.elsewhere, values: {}, at } });
    else dtu.notify("Your upload has ended. Go back to its page to carry on.", "brand");
  }

  function batchNamed(id, zone) {
    const { next, elsewhere } = zone.dataset;
    const isFirst = Boolean(next || zone.closest(".roomy"));
    const empty = { entries: [], next: 0, workers: 0, announcing: 0, refusals: [], stop: new AbortController() };
    return batches.get(id) ?? batches.set(id, { id, elsewhere, isFirst, began: Date.now(), ...empty }).get(id);
  }

  // The server learns of all the files before any is sent, so that it knows what is missing if this tab is closed.
  async function announce(batch, wanted, mayContinue) {
    const files = wanted.map(({ file, path }) => ({ path, size: file.size, modified: file.lastModified }));
    const body = JSON.stringify({ batch: batch.id, files, or_continue: mayContinue ? batch.id.replace(/-.*/, "-") : "" });
    const ask = () => send("PUT", dtu.url("api/uploads"), { "Content-Type": "application/json" }, { body });
    batch.announcing++;
    const answer = await persist(batch, async () => accepted(await ask())).catch((error) => {
      batch.refusals.push(`No file was added. ${error.message}`);
    });
    batch.announcing--;
    return answer ? JSON.parse(answer.responseText) : [];
  }

  async function add(zone, files) {
    const wanted = files.filter(({ path }) => !UNWANTED.test(path));
    if (!wanted.length) return dtu.notify("None of these files holds counts, alignments, reads or gene models.");
    const [asking, { next: page }] = [batchNamed(zone.dataset.batch, zone), zone.dataset];
    show();
    const uploads = await announce(asking, wanted, Boolean(page));
    if (!uploads.length) return endIfDone(asking);
    const batch = batchNamed(uploads[0].batch, zone);
    if (batch !== asking) batches.delete(asking.id);
    const queued = new Set(batch.entries.filter((entry) => !entry.done).map((entry) => entry.id));
    const entries = uploads.map(({ id, offset }, at) => ({ ...wanted[at], id, sent: offset, before: offset }));
    batch.entries.push(...entries.filter(({ id }) => !queued.has(id)));
    if (page) dtu.go({ address: `${page}?batch=${encodeURIComponent(batch.id)}` });
    for (let free = Math.min(AT_ONCE - batch.workers, batch.entries.length - batch.next); free > 0; free--) work(batch);
    show();
  }

  function describe({ entries, began, isCutOff }, sent, total) {
    if (isCutOff) return "The connection was lost. Trying again; nothing has to be resent.";
    const seconds = (Date.now() - began) / 1000;
    const sentNow = sent - entries.reduce((sum, entry) => sum + entry.before, 0);
    const minutes = Math.ceil((seconds * (total - sent)) / Math.max(sentNow, 1) / 60);
    const left = seconds > 5 && sentNow ? `, about ${minutes} min left` : "";
    const done = entries.filter((entry) => entry.done).length;
    return `Uploading: ${done} of ${entries.length} file${entries.length === 1 ? "" : "s"}, ${Math.floor((100 * sent) / Math.max(total, 1))}%${left}`;
  }

  function show() {
    for (const zone of document.querySelectorAll(".dropzone")) {
      const batch = batches.get(zone.dataset.batch);
      if (!batch) {
        delete zone.dataset.busy;
        continue;
      }
      zone.dataset.busy = batch.isFirst ? "first" : "more";
      const sent = batch.entries.reduce((sum, entry) => sum + entry.sent, 0);
      const total = batch.entries.reduce((sum, entry) => sum + entry.file.size, 0);
      zone.querySelector("progress").value = sent / Math.max(total, 1);
      zone.querySelector(".upload-words").textContent = describe(batch, sent, total);
    }
  }
  setInterval(() => batches.size && show(), 200);

  async function filesUnder(entry) {
    if (entry.isFile) return [{ file: await new Promise((...end) => entry.file(...end)), path: entry.fullPath.slice(1) }];
    const [reader, found] = [entry.createReader(), []];
    // A reader gives a folder's entries a hundred at a time.
    for (let some; (some = await new Promise((...end) => reader.readEntries(...end))).length; ) found.push(...some);
    return (await Promise.all(found.map(filesUnder))).flat();
  }

  function dropped(item) {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    return entry ? filesUnder(entry) : [{ file, path: file.name }];
  }

  // The whole window takes a drop: a near miss would otherwise make the browser leave the page for the file.
  const zoneFor = (event) => event.target.closest?.(".dropzone") ?? document.querySelector(".dropzone");
  const holdsFiles = (event) => event.dataTransfer?.types.includes("Files");
  document.addEventListener("dragover", (event) => {
    if (!holdsFiles(event)) return;
    event.preventDefault();
    zoneFor(event)?.setAttribute("data-over", "");
  });
  document.addEventListener("dragleave", (event) => zoneFor(event)?.removeAttribute("data-over"));
  document.addEventListener("drop", async (event) => {
    if (!holdsFiles(event)) return;
    event.preventDefault();
    const zone = zoneFor(event);
    if (!zone) return;
    zone.removeAttribute("data-over");
    const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
    try {
      add(zone, (await Promise.all(items.map(dropped))).flat());
    } catch {
      dtu.notify("Some of these files could not be opened. Choose them with the buttons instead.");
    }
  });

  document.addEventListener("click", (event) => {
    const button = event.target.closest?.(".dropzone [data-upload]");
    if (!button) return;
    const [zone, action] = [button.closest(".dropzone"), button.dataset.upload];
    if (action === "stop") return batches.get(zone.dataset.batch)?.stop.abort();
    const input = Object.assign(document.createElement("input"), { type: "file", multiple: true });
    input.webkitdirectory = action === "folder";
    input.onchange = () => add(zone, [...input.files].map((file) => ({ file, path: file.webkitRelativePath || file.name })));
    input.click();
  });

  window.addEventListener("beforeunload", (event) => batches.size && event.preventDefault());
})();
