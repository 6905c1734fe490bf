// One plot of the explorer with its controls. It changes `plot`, its part of the view, and tells the explorer.

import { draw, rowNear, rowsIn } from "./explorer-plot.js";

const SIDES = ["x", "y"];
const WHOLE = [0, 1];
const [CLOSER, FURTHER, BACK, ON] = [[0.25, 0.75], [-0.5, 1.5], [-0.2, 0.8], [0.2, 1.2]];
const CLICK_PIXELS = 5;

export class Panel {
  constructor(explorer, plot) {
    this.explorer = explorer;
    this.plot = plot;
    for (const side of SIDES) plot[`${side}_axis`] ??= { log: false, range: null };
    this.element = document.querySelector("#panel").content.firstElementChild.cloneNode(true);
    this.canvas = this.element.querySelector("canvas");
    this.#offerColumns();
    this.#listenToControls();
    this.#listenToPointer();
  }

  field(name) {
    return this.element.querySelector(`[name=${name}]`);
  }

  async load() {
    const { dataset, x, y, style } = this.plot;
    if (!dataset) {
      this.picture = figurePicture(this.explorer.figures[this.plot.analysis][this.plot.figure]);
      if (this.picture.fixed) this.element.querySelectorAll(".of-axes").forEach((each) => each.remove());
      return;
    }
    const [across, up] = await Promise.all([x, y].map((name) => this.explorer.columns.get(dataset, name)));
    if (x !== this.plot.x || y !== this.plot.y) return;
    const axis = (column) => ({ title: titled(column.name, column.unit), labels: column.labels });
    const layers = [{ x: across.values, y: up.values, style }];
    this.picture = { title: `${y} against ${across.name}`, x: axis(across), y: axis(up), layers };
  }

  draw() {
    if (!this.picture) return;
    const selected = this.explorer.selected(this.plot.dataset);
    this.frame = draw(this.canvas, this.plot, this.picture, selected);
    for (const side of this.picture.fixed ? [] : SIDES) {
      const axis = this.plot[`${side}_axis`];
      this.field(`${side}_log`).checked = Boolean(axis.log);
      ["from", "to"].forEach((end, at) => {
        this.field(`${side}_${end}`).value = axis.range?.[at] ?? "";
        this.field(`${side}_${end}`).setCustomValidity("");
      });
    }
    const { hidden } = this.frame;
    const rows = this.picture.layers[0]?.x.length ?? 0;
    const notes = this.plot.dataset
      ? [this.plot.dataset, `${rows.toLocaleString("en")} observations`]
      : [this.plot.analysis, "only its series; the report draws any error bars, regions and heat map"];
    if (hidden) notes.push(`${hidden.toLocaleString("en")} not drawn: missing, or not positive on a log axis`);
    this.element.querySelector("h2").textContent = this.picture.title;
    this.element.querySelector(".about").textContent = notes.join(" · ");
    this.canvas.setAttribute("aria-label", `Plot of ${this.picture.title}`);
  }

  #offerColumns() {
    const dataset = this.explorer.datasets.get(this.plot.dataset);
    if (!dataset) return this.element.querySelectorAll(".of-dataset").forEach((each) => each.remove());
    this.field("x").append(new Option("observation id", ""));
    for (const side of SIDES) this.field(side).append(...dataset.columns.map((name) => new Option(name, name)));
    for (const name of [...SIDES, "style"]) {
      this.field(name).value = this.plot[name] ?? "";
      this.field(name).addEventListener("change", () => {
        this.plot[name] = this.field(name).value || null;
        if (name !== "style") this.plot[`${name}_axis`] = { log: false, range: null };
        this.explorer.reload();
      });
    }
  }

  #listenToControls() {
    const actions = {
      closer: () => this.#zoom(CLOSER, CLOSER),
      further: () => this.#zoom(FURTHER, FURTHER),
      fit: () => this.#setRanges({ x: null, y: null }),
      select: () => this.#select((layer) => rowsIn(this.frame, layer, WHOLE, WHOLE)),
      remove: () => this.explorer.remove(this),
    };
    const keys = {
      "+": actions.closer,
      "=": actions.closer,
      "-": actions.further,
      0: actions.fit,
      s: actions.select,
      Escape: () => this.#select(() => []),
      ArrowLeft: () => this.#zoom(BACK, null),
      ArrowRight: () => this.#zoom(ON, null),
      ArrowDown: () => this.#zoom(null, BACK),
      ArrowUp: () => this.#zoom(null, ON),
    };
    for (const button of this.element.querySelectorAll("[data-do]")) {
      button.addEventListener("click", actions[button.dataset.do]);
    }
    this.canvas.addEventListener("dblclick", actions.fit);
    this.canvas.addEventListener("keydown", (event) => {
      if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      keys[event.key]();
    });
    for (const side of SIDES) {
      this.field(`${side}_log`).addEventListener("change", ({ target }) => {
        const { range } = this.plot[`${side}_axis`];
        this.plot[`${side}_axis`] = { log: target.checked, range: target.checked && range?.[0] <= 0 ? null : range };
        this.explorer.changed(this, side === "x");
      });
      for (const end of ["from", "to"]) {
        this.field(`${side}_${end}`).addEventListener("change", ({ target }) => this.#typeRange(side, target));
      }
    }
  }

  #listenToPointer() {
    const band = this.element.querySelector(".band");
    const place = ([across, down]) => [
      (across - this.frame.left) / this.frame.width,
      1 - (down - this.frame.top) / this.frame.height,
    ];
    let start = null;
    this.canvas.addEventListener("pointerdown", (event) => {
      if (event.button || !this.frame) return;
      start = [event.offsetX, event.offsetY];
      this.canvas.setPointerCapture(event.pointerId);
    });
    this.canvas.addEventListener("pointermove", ({ offsetX, offsetY }) => {
      if (!start) return;
      band.hidden = false;
      band.style.left = `${Math.min(start[0], offsetX)}px`;
      band.style.top = `${Math.min(start[1], offsetY)}px`;
      band.style.width = `${Math.abs(start[0] - offsetX)}px`;
      band.style.height = `${Math.abs(start[1] - offsetY)}px`;
    });
    this.canvas.addEventListener("lostpointercapture", () => ([start, band.hidden] = [null, true]));
    this.canvas.addEventListener("pointerup", (event) => {
      if (!start) return;
      const end = [event.offsetX, event.offsetY];
      const [from, to] = [place(start), place(end)];
      // A drag along one axis alone takes all of the other.
      const [x, y] = [0, 1].map((at) => (Math.abs(end[at] - start[at]) > CLICK_PIXELS ? [from[at], to[at]] : null));
      if (!this.explorer.selecting() && !event.shiftKey) this.#zoom(x, y);
      else if (x || y) this.#select((layer) => rowsIn(this.frame, layer, x ?? WHOLE, y ?? WHOLE));
      else this.#select((layer) => rowNear(this.frame, layer, to));
    });
  }

  #select(find) {
    if (this.plot.dataset && this.frame) this.explorer.select(this.plot.dataset, find(this.picture.layers[0]));
  }

  #zoom(x, y) {
    const ranges = Object.entries({ x, y }).map(([side, ends]) => [side, ends && this.frame?.[side].between(...ends)]);
    if (ranges.some(([, range]) => range)) this.#setRanges(Object.fromEntries(ranges.filter(([, range]) => range)));
  }

  #typeRange(side, field) {
    const typed = ["from", "to"].map((end) => this.field(`${side}_${end}`).value.trim());
    if (!typed.some(Boolean)) return this.#setRanges({ [side]: null });
    const range = typed.map((text, at) => (text ? Number(text.replaceAll("−", "-")) : this.frame[side].value(at)));
    const { log } = this.plot[`${side}_axis`];
    if (range.every(Number.isFinite) && range[0] < range[1] && (!log || range[0] > 0)) {
      return this.#setRanges({ [side]: range });
    }
    const problem = `The ${side} range needs two ${log ? "positive " : ""}numbers, the smaller first.`;
    field.setCustomValidity(problem);
    this.explorer.complain(problem);
  }

  #setRanges(ranges) {
    if (this.picture?.fixed) return;
    for (const [side, range] of Object.entries(ranges)) this.plot[`${side}_axis`].range = range;
    this.explorer.changed(this, "x" in ranges);
  }
}

const titled = (name, unit) => (unit ? `${name} (${unit})` : name);

function figurePicture(figure) {
  const numbers = (values) => Float64Array.from(values, (value) => value ?? NaN);
  const twice = (values) => values.flatMap((value) => [value, value]);
  const layers = figure.series.map(({ x, y, style }) =>
    style === "histogram"
      ? { x: numbers(twice(x).slice(1, -1)), y: numbers(twice(y)), style }
      : { x: numbers(x), y: numbers(y), style },
  );
  const axis = ({ label, unit }) => ({ title: titled(label, unit) });
  const fixed = Boolean(figure.heat_map) || layers.some(({ style }) => style === "histogram");
  return { title: figure.title, x: axis(figure.x), y: axis(figure.y), layers, fixed };
}
