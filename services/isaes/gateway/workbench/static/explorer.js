// Linked plots of a report's datasets. `view` is all that the page shows, and is saved and restored as it stands.

import { Columns, formatIds, parseIds } from "./explorer-observations.js";
import { Panel } from "./explorer-panel.js";
import { send } from "./workbench.js";

const LISTED_ROWS = 12;
const find = (id) => document.getElementById(id);

class Explorer {
  constructor(root) {
    const { datasets, figures, view, columns, maxPlots } = JSON.parse(root.dataset.given);
    this.root = root;
    this.view = view;
    this.maxPlots = maxPlots;
    this.figures = figures;
    this.datasets = new Map(datasets.map((dataset) => [dataset.name, dataset]));
    this.selection = new Map(Object.entries(view.selection ?? {}));
    this.columns = new Columns(columns, this.datasets);
    this.panels = view.plots.map((plot) => new Panel(this, plot));
    find("plots").append(...this.panels.map((panel) => panel.element));
    const [first] = [...this.selection.keys(), ...view.plots.map((plot) => plot.dataset).filter(Boolean)];
    if (first) find("dataset").value = first;
    this.#listen();
    this.reload();
  }

  selected(dataset) {
    return this.selection.get(dataset) ?? [];
  }

  selecting() {
    return find("drag-selects").checked;
  }

  select(dataset, ids) {
    if (ids.length) this.selection.set(dataset, ids);
    else this.selection.delete(dataset);
    find("dataset").value = dataset;
    this.#draw(this.panels.filter(({ plot }) => plot.dataset === dataset));
    this.#listSelection();
  }

  /** Plots of the same column share its axis. */
  changed(panel, alongX) {
    const { dataset, x, x_axis } = panel.plot;
    const linking = alongX && dataset && find("linked").checked;
    const linked = linking ? this.panels.filter(({ plot }) => plot.dataset === dataset && plot.x === x) : [panel];
    for (const { plot } of linked) plot.x_axis = structuredClone(x_axis);
    this.#draw(linked);
  }

  remove(panel) {
    this.panels = this.panels.filter((each) => each !== panel);
    panel.element.remove();
    find("add-plot").focus();
    this.reload();
  }

  async reload() {
    this.root.setAttribute("aria-busy", "true");
    const loads = await Promise.allSettled(this.panels.map((panel) => panel.load()));
    this.#draw(this.panels);
    const failed = loads.find(({ status }) => status === "rejected");
    if (failed) this.complain(failed.reason.message);
    else await this.#listSelection();
    this.root.setAttribute("aria-busy", "false");
  }

  complain(problem) {
    find("explorer-problem").textContent = problem;
    if (problem) find("explorer-problem").scrollIntoView({ block: "nearest" });
  }

  #draw(panels) {
    this.complain("");
    for (const panel of panels) panel.draw();
  }

  #listen() {
    find("add-plot").addEventListener("click", () => this.#add(this.datasets.get(find("dataset").value)));
    find("dataset").addEventListener("change", () => this.#listSelection());
    find("clear").addEventListener("click", () => this.select(find("dataset").value, []));
    find("ids").addEventListener("change", ({ target }) => {
      const dataset = this.datasets.get(find("dataset").value);
      try {
        this.select(dataset.name, parseIds(target.value, dataset.rows));
      } catch (problem) {
        this.complain(problem.message);
      }
    });
    find("save")?.addEventListener("submit", (event) => {
      event.preventDefault();
      this.#save(event.target);
    });
    const redraw = () => this.panels.forEach((panel) => panel.draw());
    addEventListener("resize", redraw);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
  }

  /** Without leaving the page, so that a refusal loses nothing. */
  async #save(form) {
    const plots = this.panels.map(({ plot }) => plot);
    const state = { ...this.view, plots, selection: Object.fromEntries(this.selection) };
    try {
      const saved = await send("POST", form.dataset.to, { ...Object.fromEntries(new FormData(form)), state });
      location.search = new URLSearchParams({ view: saved.id });
    } catch (problem) {
      this.complain(problem.message);
    }
  }

  #add({ name, columns, x, style }) {
    if (this.panels.length >= this.maxPlots) return this.complain(`A view holds ${this.maxPlots} plots at most.`);
    const shown = this.panels.map(({ plot }) => plot).filter((plot) => plot.dataset === name);
    const y = columns.find((each) => each !== x && !shown.some((plot) => plot.y === each)) ?? columns.at(-1);
    const x_axis = structuredClone(shown.find((plot) => plot.x === x)?.x_axis);
    const panel = new Panel(this, { dataset: name, x, y, style, x_axis });
    this.panels.push(panel);
    find("plots").append(panel.element);
    panel.field("y").focus();
    this.reload();
  }

  async #listSelection() {
    const { name, rows } = this.datasets.get(find("dataset").value);
    const ids = this.selected(name);
    const count = `${ids.length.toLocaleString("en")} of ${rows.toLocaleString("en")} selected`;
    find("ids").value = formatIds(ids);
    find("count").textContent = ids.length > LISTED_ROWS ? `${count}; the first ${LISTED_ROWS} are listed` : count;

    const plotted = this.panels.flatMap(({ plot }) => (plot.dataset === name ? [plot.x, plot.y] : []));
    const columns = await Promise.all([...new Set(plotted.filter(Boolean))].map((each) => this.columns.get(name, each)));
    const cell = (tag, textContent) => Object.assign(document.createElement(tag), { textContent, className: "n" });
    const table = find("selected");
    table.parentElement.hidden = !ids.length;
    table.tHead.rows[0].replaceChildren(cell("th", "id"), ...columns.map((column) => cell("th", column.name)));
    table.tBodies[0].replaceChildren();
    for (const id of ids.slice(0, LISTED_ROWS)) {
      const texts = columns.map(({ values, labels }) => labels?.[values[id]] ?? values[id]);
      table.tBodies[0].insertRow().append(cell("td", id), ...texts.map((text) => cell("td", text)));
    }
  }
}

new Explorer(find("explorer"));
