// Runs in every tested page before its own scripts. Tells settling.py whether the page still has work under way.
(() => {
  // Debounced fields, plotly's hovering and resizing, and the grid's events all wait on timers up to this long.
  const LONGEST_DELAY_MS = 500;
  const WORKING = ["._dash-loading", "._dash-loading-callback", ".navigating", ".dash-graph--pending", ".later.waiting"];
  const { setTimeout: startTimer, clearTimeout: stopTimer } = window;
  const [timers, scripts] = [new Set(), new Set()];
  let wasIdle = false;

  window.setTimeout = (task, delay = 0, ...values) => {
    const id = startTimer(() => (timers.delete(id), task(...values)), delay);
    if (delay <= LONGEST_DELAY_MS) timers.add(id);
    return id;
  };
  window.clearTimeout = (id) => (timers.delete(id), stopTimer(id));

  // Plots and grids fetch their code when they are first needed, and shift the page when it arrives.
  new MutationObserver((changes) => {
    wasIdle = false;
    for (const node of changes.flatMap((change) => [...change.addedNodes])) if (node.localName === "script" && node.src) scripts.add(node);
  }).observe(document, { childList: true, attributes: true, characterData: true, subtree: true });
  for (const type of ["load", "error"]) document.addEventListener(type, (event) => scripts.delete(event.target), true);

  window.unfinished = () => [
    ...WORKING.filter((selector) => document.querySelector(selector)),
    ...[...timers].map(() => "a timer"),
    ...[...scripts].map((script) => script.src),
    ...[...document.querySelectorAll("[data-busy] .upload-words")].map((words) => words.textContent).filter((words) => words.startsWith("Uploading")),
  ];

  // To be asked once a frame. True when the page was idle at two askings and did not change between them.
  window.settled = () => {
    const idle = !unfinished().length;
    const answer = idle && wasIdle;
    wasIdle = idle && !answer;
    return answer;
  };
})();
