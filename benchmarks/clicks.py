"""From a click to the drawn page, in Chromium, on a human-sized result of 24 samples.

Times are the CPU time of the page's thread and of the server, until all that is in view is drawn. `clicks` can be
pointed at a server of another version that holds the same result.
"""

import statistics
from collections.abc import Iterator

import psutil
from playwright.sync_api import Page

from benchmarks._site import browse, cpu_seconds, serve
from benchmarks.harness import Bench, Figure

TABS = ("Table", "Volcano and MA", "Heat map", "Samples", "Diagnostics", "Overview", "Gene")
REPEATS = 5

_UNFINISHED = """(inView) => {
  const seen = (node) => !inView || node.getBoundingClientRect().top < innerHeight;
  const waiting = ".dash-graph--pending, .dash-graph:not(:has(.main-svg)), .later.waiting, .grid:not(:has(.ag-cell a))";
  const late = [...document.querySelectorAll(waiting)].filter((node) => seen(node) && !node.matches("#gene-table"));
  return !document.querySelector(".tabs") || document.querySelector(".navigating") || late.length;
}"""
_CLICK = f"""async (link) => {{
  const [unfinished, frame] = [{_UNFINISHED}, () => new Promise(requestAnimationFrame)];
  console.timeStamp("clicked");
  link.click();
  do await frame(); while (unfinished(true));
  await new Promise((resume) => setTimeout(resume));
  console.timeStamp("drawn");
}}"""


def clicks(page: Page, server: psutil.Process, analysis: str) -> dict[str, float]:
    """Median seconds by link, and the megabytes of the first load."""
    session, stamps, sent = page.context.new_cdp_session(page), {}, []
    session.send("Performance.enable", {"timeDomain": "threadTicks"})
    session.send("Network.enable")
    session.on("Network.loadingFinished", lambda event: sent.append(event["encodedDataLength"]))

    def note(event: dict) -> None:
        page_cpu = next(each["value"] for each in event["metrics"] if each["name"] == "TaskDuration")
        stamps[event["title"]] = page_cpu + cpu_seconds(server)

    def rest() -> None:
        page.wait_for_function(f"() => !({_UNFINISHED})(false)")
        used = None
        while used is None or cpu_seconds(server) - used > 0.005:
            used = cpu_seconds(server)
            page.wait_for_timeout(400)

    def click(name: str) -> float:
        page.get_by_role("link", name=name, exact=True).first.evaluate(_CLICK)
        rest()
        return stamps["drawn"] - stamps["clicked"]

    session.on("Performance.metrics", note)
    page.goto(f"/analyses/{analysis}")
    rest()
    found = {"First load": sum(sent) / 1e6}
    rounds = [[click(tab) for tab in TABS] for _ in range(REPEATS)]
    found |= {tab: statistics.median(times) for tab, times in zip(TABS, zip(*rounds, strict=True), strict=True)}
    return found | {"Next gene": statistics.median(click("Next") for _ in range(3 * REPEATS))}


def measure(bench: Bench) -> Iterator[Figure]:
    with serve(bench) as server, browse(server) as page:
        simulation = server.api.make("/simulations", {"scenario": {"replicates": 12}})
        dataset = server.api.make("/datasets", {"name": "Human", "source_id": simulation})
        analysis = server.api.make("/analyses", {"dataset_id": dataset})
        for what, value in clicks(page, psutil.Process(server.process.pid), analysis).items():
            unit, target = {"First load": ("MB", "3 or less"), "Next gene": ("s", "0.15")}.get(what, ("s", "0.4"))
            yield Figure(what, value, unit, target)
