// Navigation: tells the server which page to draw, and carries out what callbacks ask for (app/routing.py).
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
    dash_clientside.set_props("dialog", { opened: false });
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
    const answer = plainFetch(address, options);
    if (String(address).includes("_dash-update-component")) {
      answer.then(
        ({ status }) => status >= 400 && complain(status > 500 ? NO_ANSWER : "That did not work. Reload the page."),
        () => complain(NO_ANSWER),
      );
    }
    return answer;
  };
  const NO_ANSWER = "The server does not answer. Check the connection and that it is running, then try again.";
  function complain(message) {
    document.body.classList.remove("navigating");
    dtu.notify(message, "yellow");
  }

  const commands = {
    go({ address, replace }) {
      history[replace ? "replaceState" : "pushState"]({}, "", address);
      window.scrollTo(0, 0);
      if (replace) moved();
    },
    redraw: draw,
    leave: (id) => (here().includes(id) ? commands.go({ address: dtu.url(""), replace: true }) : draw()),
    remember(query) {
      const address = new URL(location);
      for (const [name, value] of Object.entries(query)) {
        address.searchParams.delete(name);
        for (const item of [value ?? []].flat()) if (item !== "") address.searchParams.append(name, item);
      }
      history.replaceState({}, "", address);
    },
  };

  (window.dashMantineFunctions ??= {}).describedOption = ({ option }) =>
    React.createElement("div", null, option.label, React.createElement("div", { className: "muted" }, option.description));

  Object.assign(dtu, commands, {
    firstRoute: route,
    command({ name, argument }) {
      commands[name](argument);
    },
    arrived(title) {
      document.title = title;
      document.body.classList.remove("navigating");
    },
    // A click handler that opens a plain link without loading the application again.
    follow(event) {
      if (event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
      event.preventDefault();
      commands.go({ address: event.currentTarget.href });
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
