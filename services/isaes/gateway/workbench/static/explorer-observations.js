// A report's columns, and the ids of its observations. An id is a row of a dataset, counted from 0.

export class Columns {
  #asked = new Map();

  constructor(address, datasets) {
    this.address = address;
    this.datasets = datasets;
  }

  /** Promises {name, unit, labels, values}. Each column is fetched once, and the one with no name is the ids. */
  get(dataset, name) {
    const key = JSON.stringify([dataset, name]);
    if (!this.#asked.has(key)) {
      const coming = this.#fetch(dataset, name);
      coming.catch(() => this.#asked.delete(key));
      this.#asked.set(key, coming);
    }
    return this.#asked.get(key);
  }

  async #fetch(dataset, name) {
    if (!name) return { name: "observation", values: new Float64Array(this.datasets.get(dataset).rows).map((_, id) => id) };
    const response = await fetch(`${this.address}?${new URLSearchParams({ dataset, columns: name })}`);
    if (!response.ok) throw new Error((await response.json()).detail);
    const bytes = await response.arrayBuffer();
    const length = new DataView(bytes).getUint32(0, true);
    const header = JSON.parse(new TextDecoder().decode(new Uint8Array(bytes, 4, length)));
    const [column] = header.columns;
    return { ...column, values: new Float64Array(bytes, 4 + length + column.offset, header.rows) };
  }
}

/** The sorted ids in a text such as "3, 10-20". */
export function parseIds(text, rows) {
  const chosen = new Uint8Array(rows);
  for (const part of text.replace(/\s*[-–]\s*/g, "-").split(/[\s,]+/).filter(Boolean)) {
    const found = /^(\d+)(?:-(\d+))?$/.exec(part);
    if (!found) throw new Error(`“${part}” is not an id or a range of ids, such as 10-20.`);
    const ends = [Number(found[1]), Number(found[2] ?? found[1])];
    if (Math.max(...ends) >= rows) throw new Error(`There is no observation ${Math.max(...ends)}; the last is ${rows - 1}.`);
    chosen.fill(1, Math.min(...ends), Math.max(...ends) + 1);
  }
  return [...chosen.keys()].filter((row) => chosen[row]);
}

export function formatIds(ids) {
  const parts = [];
  for (let at = 0; at < ids.length; at++) {
    const first = ids[at];
    while (ids[at + 1] === ids[at] + 1) at++;
    parts.push(first === ids[at] ? first : `${first}-${ids[at]}`);
  }
  return parts.join(", ");
}
