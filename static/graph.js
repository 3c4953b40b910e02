// Dash components (app/components/scripted.py): a figure, and blocks that wait or stay. What is in view is drawn first.
(() => {
  // What is out of view waits this long after the last thing in view, so that it delays neither paint nor a next step.
  const PAUSE_MS = 100;
  // A figure that has left the page is taken apart after the next page is drawn.
  const PURGE_MS = 300;
  // On a phone, a figure with named rows keeps this width, that of a journal's column, and scrolls.
  const COLUMN = 467;
  // So does one whose labels leave less than this for the plot itself.
  const NARROWEST = 150;
  const waiting = new Map();
  let [working, timer, loaded] = [false, 0, undefined];

  const inView = (element) => {
    const { top, bottom } = element.getBoundingClientRect();
    return top < innerHeight && bottom >= 0;
  };

  function schedule(element, task) {
    waiting.set(element, task);
    queueMicrotask(work);
    return () => void waiting.delete(element);
  }

  async function work(rested = false) {
    if (working) return;
    working = true;
    clearTimeout(timer);
    const next = () => [...waiting.keys()].find(inView) ?? (rested ? waiting.keys().next().value : undefined);
    const pause = rested ? 0 : PAUSE_MS;
    for (let element; (element = next()); rested = false) {
      const task = waiting.get(element);
      waiting.delete(element);
      await Promise.resolve().then(task).catch(console.error);
    }
    working = false;
    if (waiting.size) timer = setTimeout(() => work(!document.body.classList.contains("navigating")), pause);
  }

  dtu.loadPlotly = () =>
    (loaded ??= new Promise((resolve, reject) => {
      const src = document.querySelector("meta[name=plotly]").content;
      const onerror = () => ((loaded = undefined), reject(new Error("Plotly did not load. Reload the page.")));
      document.head.append(Object.assign(document.createElement("script"), { src, onload: resolve, onerror }));
    }));

  // A heat map may name what its rows stand for once, in `meta.rows`, and not in every cell.
  const pointsOf = ({ points }) =>
    points.map(({ x, y, customdata, data: { meta } }) => ({ x, y, rows: meta?.rows, customdata: meta?.rows?.[y] ?? customdata }));

  // Clicks and boxes become properties for callbacks. All events also bubble up the page as `plot:click` and so on.
  function listen(plot, latest) {
    const tell = (name, detail) => plot.dispatchEvent(new CustomEvent(`plot:${name}`, { bubbles: true, detail }));
    const set = (name, value) => latest.current.setProps({ [name]: { ...value, at: Date.now() } });
    plot.on("plotly_hover", (event) => tell("hover", pointsOf(event)[0]));
    plot.on("plotly_click", (event) => (tell("click", pointsOf(event)[0]), set("clickData", { points: pointsOf(event) })));
    plot.on("plotly_selected", (event) => event?.range && set("selectedData", { range: event.range }));
    plot.on("plotly_doubleclick", () => plot.layout.dragmode === "select" && set("selectedData", { range: null }));
    plot.on("plotly_deselect", () => set("selectedData", { range: null }));
    plot.on("plotly_relayout", (change) => working || (tell("relayout", change), dtuFigures.hideCollisions(plot)));
    // Plotly finds a clicked point by hovering, and puts that off within 50 ms of the last hover. A quick click would
    // then name the point before. Ending the hover ends that wait.
    plot.addEventListener("mousedown", ({ target }) => target.matches(".nsewdrag") && Plotly.Fx.unhover(plot), true);
    plot.listened = true;
  }

  function Graph(props) {
    const { id, figure, config, height } = props;
    const [frame, latest] = [React.useRef(), React.useRef()];
    const isLoading = dash_component_api.useDashContext().useLoading();
    latest.current = props;

    React.useLayoutEffect(() => {
      const [outer, plot] = [frame.current, frame.current.firstChild];
      let width;
      outer.figure = figure;
      async function draw() {
        await dtu.loadPlotly();
        // Hidden figures are drawn when they get a width.
        if (outer.isConnected && (width = outer.clientWidth)) {
          const drawAt = (width) => dtuFigures.draw(plot, figure, { width, height, config });
          await drawAt(Math.max(width, figure.layout.yaxis?.ticktext?.length > 3 ? COLUMN : 0));
          const { margin, _size: size } = plot._fullLayout;
          if (size.w < NARROWEST) await drawAt(Math.max(margin.l, size.l) + Math.max(margin.r, size.r) + NARROWEST + 40);
          outer.classList.toggle("scrolls", plot._fullLayout.width > width);
          if (!plot.listened) listen(plot, latest);
          plot.dispatchEvent(new CustomEvent("plot:drawn", { bubbles: true }));
        }
        if (!waiting.has(outer)) outer.classList.remove("dash-graph--pending");
      }
      const request = () => (outer.classList.add("dash-graph--pending"), schedule(outer, draw));
      const cancel = request();
      const observer = new ResizeObserver(() => width !== undefined && width !== outer.clientWidth && request());
      observer.observe(outer);
      return () => (cancel(), observer.disconnect());
    }, [figure, height]);
    React.useEffect(() => {
      const plot = frame.current.firstChild;
      return () => void (plot.listened && setTimeout(() => Plotly.purge(plot), PURGE_MS));
    }, []);

    const style = { minHeight: height ?? figure.layout.height ?? 400 };
    const own = { id, ref: frame, className: "dash-graph", style, "aria-busy": isLoading, role: "figure", "aria-label": props.label };
    return React.createElement("div", own, React.createElement("div"));
  }

  // Shows its children when its turn comes. With a new `stamp` it waits again, unless it is in view.
  function Later({ children, stamp }) {
    const [shown, show] = React.useState();
    const frame = React.useRef();
    const { top, height } = (shown !== stamp && (frame.current?.firstElementChild ?? frame.current)?.getBoundingClientRect()) || {};
    const isDue = shown === stamp || (shown !== undefined && top < innerHeight);
    React.useLayoutEffect(() => {
      if (isDue) return show(stamp);
      return schedule(frame.current, () => ReactDOM.flushSync(() => show(stamp)));
    }, [stamp]);
    const look = isDue ? { className: "later" } : { className: "later waiting", style: { height: height ?? 400 } };
    return React.createElement("div", { ref: frame, ...look }, isDue ? children : null);
  }

  const Kept = ({ children, stamp }) => React.useMemo(() => children, [stamp]);

  Object.assign(dtuComponents, { Graph, Later, Kept });
})();
