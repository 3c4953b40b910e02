// Keeps a keyboard user's place when what has the focus is drawn anew, or a dialog closes.
(() => {
  // Pages draw their blocks a moment after they arrive.
  const DRAWN_MS = 150;
  let [last, lastPath, selector] = [];

  // How to find this element's twin on the page once that is drawn again.
  function selectorOf(element) {
    const having = (node, name) => (node.hasAttribute(name) ? `[${name}="${CSS.escape(node.getAttribute(name))}"]` : "");
    if (element.type === "radio") return `#${CSS.escape(element.closest("[role=radiogroup]")?.id || "page")} :checked`;
    if (element.matches(".tabs a")) return ".tabs .active";
    const name = ["data-values", "aria-label", "href", "name", "id"].find((each) => element.hasAttribute(each));
    return name && `${element.localName}${having(element, "data-action")}${having(element, name)}`;
  }

  document.addEventListener("focusin", ({ target }) => {
    if (target.closest("[role=dialog], [role=menu]") || target.id === "page") return;
    [last, lastPath, selector] = [target, location.pathname, selectorOf(target)];
  });
  // Who uses a pointer has no place to keep, and a phone would raise its keyboard.
  let isByKeyboard = false;
  for (const type of ["keydown", "pointerdown"]) document.addEventListener(type, () => (isByKeyboard = type === "keydown"), true);

  function restore() {
    if (!isByKeyboard || document.activeElement !== document.body) return;
    const dialog = document.querySelector("[role=dialog]");
    const isSamePlace = lastPath === location.pathname || selector === ".tabs .active";
    const twin = last?.isConnected ? last : isSamePlace && selector && document.querySelector(selector);
    (dialog || twin || document.getElementById("page")).focus({ preventScroll: true });
  }

  // No event tells of the removal of the element that has the focus.
  let timer;
  new MutationObserver(() => {
    if (isByKeyboard && document.activeElement === document.body) timer ??= setTimeout(() => ((timer = undefined), restore()), DRAWN_MS);
  }).observe(document.documentElement, { childList: true, subtree: true });
})();
