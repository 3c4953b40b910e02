// Navigation: tells the server which page to draw, and carries out what callbacks ask for (app/routing.py).
// Scripts load in the order of their names, so the others find these.
window.dtuComponents = {};
window.dtu = (window.dash_clientside ??= {}).dtu ??= {};

(() => {
  const here = () => location.pathname + location.search;
  let visits = 0;
  const route = () => {
    document.body.classList.add("navigating");
    return { address: here(), visit: ++visits };
  };
  const draw = () => dash_clientside.set_props("route", { data: route() });
  const moved = () => {
    if (document.querySelector("[role=dialog]")) dash_clientside.set_props("dialog", { opened: false });
    draw();
  };

  // The links of the component libraries only change the address, and a browser has no event for that.
  history.pushState = (...entry) => {
    History.prototype.pushState.apply(history, entry);
    moved();
  };
  window.addEventListener("popstate", moved);

  // Buttons and forms that name a function on the server (app/components/actions.py). One runs at a time.
  function act(element, fields) {
    if (document.querySelector(".acting")) return;
    const { action: name, values } = element.dataset;
    dash_clientside.set_props("action", { data: { name, values: { ...fields, ...JSON.parse(values) }, at: Date.now() } });
  }
  // Fields named like "paths[]" make one list.
  const fieldsOf = (form) =>
    Object.fromEntries(
      [...form.keys()].map((name) => (name.endsWith("[]") ? [name.slice(0, -2), form.getAll(name)] : [name, form.get(name)])),
    );
  document.addEventListener("click", (event) => {
    const button = event.target.closest?.("button[data-action]");
    if (button) act(button, {});
    const href = event.target.closest?.("[data-download]")?.dataset.download;
    if (href) dtu.save(href, "");
  });
  document.addEventListener("submit", (event) => {
    event.preventDefault();
    if (event.target.dataset.action) act(event.target, fieldsOf(new FormData(event.target)));
  });

  // Dash says nothing when a callback gets no answer, which would look like a button that does not work.
  const plainFetch = window.fetch;
  window.fetch = async (address, options) => {
    const isCallback = String(address).includes("_dash-update-component");
    const answer = (isCallback && fetchedAhead(address, options)) || plainFetch(address, options);
    if (isCallback) {
      answer.then(
        ({ status }) => status >= 400 && complain(status > 500 ? NO_ANSWER : "That did not work. Reload the page."),
        () => complain(NO_ANSWER),
      );
    }
    return answer;
  };

  // Pages that were asked for before their link was followed. Each serves once, and only while it is fresh.
  const ahead = new Map();
  let pageRequest;
  function fetchedAhead(address, options) {
    const body = JSON.parse(options.body);
    if (body.inputs[0]?.id === "action") ahead.clear();
    if (body.inputs[0]?.id !== "route") return;
    pageRequest = { address, options, body };
    const found = ahead.get(body.inputs[0].value.address);
    ahead.delete(body.inputs[0].value.address);
    if (found?.until > Date.now()) return found.answer.then((response) => (response?.ok ? response : plainFetch(address, options)));
  }
  function fetchAhead(href, freshMs) {
    for (const [address, { until }] of ahead) if (until < Date.now() || ahead.size > 8) ahead.delete(address);
    const address = href && new URL(href).pathname + new URL(href).search;
    // After a quick click the link's page is the present one, and a copy of it would answer its next redraw.
    if (!address || address === here() || !pageRequest || ahead.has(address)) return;
    const body = JSON.stringify({ ...pageRequest.body, inputs: [{ ...pageRequest.body.inputs[0], value: { address } }] });
    const answer = plainFetch(pageRequest.address, { ...pageRequest.options, body }).catch(() => null);
    ahead.set(address, { answer, until: Date.now() + freshMs });
  }

  // A number field drops letters unseen, which would turn 1e-5 into 15.
  document.addEventListener("beforeinput", ({ target, data }) => {
    if (target.matches?.(".mantine-NumberInput-input") && /e/i.test(data ?? "")) dtu.notify("Write this number in full, such as 0.001.", "yellow");
  });

  // Paper is light, whatever the screen is.
  const setScheme = (scheme) => (document.documentElement.dataset.mantineColorScheme = scheme);
  window.addEventListener("beforeprint", () => setScheme("light"));
  window.addEventListener("afterprint", () => setScheme(matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light"));

  const NO_ANSWER = "The server does not answer. Check the connection and that it is running, then try again.";
  function complain(message) {
    document.body.classList.remove("navigating");
    dtu.notify(message, "yellow");
  }

  const commands = {
    // `steps` are the addresses of a list of genes, and `at` is this one's place there (see Steps in static/explorer.js).
    go({ address, replace, steps, at }) {
      if (replace) history.replaceState(history.state, "", address);
      else history.pushState({ steps, at }, "", address);
      window.scrollTo(0, 0);
      if (replace) moved();
    },
    redraw() {
      ahead.clear();
      draw();
    },
    leave: (id) => (here().includes(id) ? commands.go({ address: dtu.url(""), replace: true }) : draw()),
    remember(query) {
      const address = new URL(location);
      for (const [name, value] of Object.entries(query)) {
        address.searchParams.delete(name);
        for (const item of [value ?? []].flat()) if (item !== "") address.searchParams.append(name, item);
      }
      history.replaceState(history.state, "", address);
    },
  };

  (window.dashMantineFunctions ??= {}).describedOption = ({ option }) =>
    React.createElement("div", null, option.label, React.createElement("div", { className: "muted" }, option.description));

  Object.assign(dtu, commands, {
    fetchAhead,
    firstRoute() {
      if (here().includes("/analyses/")) setTimeout(() => dtu.loadPlotly().catch(() => {}));
      return route();
    },
    command({ name, argument }) {
      commands[name](argument);
    },
    arrived(title) {
      document.title = title;
      document.body.classList.remove("navigating");
      const tab = document.querySelector(".tabs .active");
      if (tab && innerWidth < 1000) tab.parentNode.scrollLeft = tab.offsetLeft - innerWidth / 3;
      document.dispatchEvent(new Event("page:arrived"));
    },
    // A click handler that opens a plain link without loading the application again.
    follow(event, list = {}) {
      if (event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
      event.preventDefault();
      commands.go({ address: event.currentTarget.href, ...list });
    },
    save: (href, download) => Object.assign(document.createElement("a"), { href, download }).click(),
    // The address of a path of this application, behind any proxy prefix.
    url: (path) => JSON.parse(document.getElementById("_dash-config").text).requests_pathname_prefix + path,
    notify(message, color = "red") {
      const notification = { action: "show", id: message, message, color, autoClose: 10000, className: color === "red" ? "notification-error" : "" };
      dash_clientside.set_props("notifications", { sendNotifications: [notification] });
    },
  });
})();
