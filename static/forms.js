// What all forms share.
(() => {
  // A tab that comes to the front asks whether its draft is still the newest (app/components/drafts.py).
  window.addEventListener("focus", () => {
    const clock = document.querySelector("[data-draft-clock]")?.dataset.draftClock;
    if (clock) dash_clientside.set_props(clock, { data: performance.now() });
  });

  // An error is about the last attempt, so it goes with the next one.
  function forgetErrors({ type, target }) {
    if (type === "click" && !target.closest?.("button, a")) return;
    if (document.querySelector(".notification-error")) dash_clientside.set_props("notifications", { clean: true });
  }
  for (const type of ["click", "submit", "drop"]) document.addEventListener(type, forgetErrors, true);
})();
