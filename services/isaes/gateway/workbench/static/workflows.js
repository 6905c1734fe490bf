// Sends runs and versions to the API: a dropped folder keeps its paths only if a script walks it.

import { send } from "./workbench.js";

const LARGEST_SWEEP = 25;
const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;

/** By kind of form: sends it, and gives the page to go to. */
const senders = {
  async run(form, chosen) {
    const body = withFiles(fieldsOf(form), chosen);
    body.set("name", chosen.name);
    const { workflows, workflow, key } = form.dataset;
    const id = workflow ?? (await send("POST", workflows, { key: `${key}:${chosen.name}`, name: chosen.name })).id;
    const run = await send("POST", `${workflows}/${id}/runs`, body);
    // A run that cannot be read gets no report, and only asking for one tells why.
    await send("POST", `${workflows}/reporting/reports`, { run_id: run.id });
    return `/runs/${run.id}`;
  },

  async version(form, chosen) {
    const { workflows, workflow } = form.dataset;
    const body = withFiles(fieldsOf(form), chosen);
    body.delete("activate");
    const version = await send("POST", `${workflows}/${workflow}/versions`, body);
    if (form.elements.activate.checked) await send("POST", `${workflows}/versions/${version.id}/activate`);
    return `/workflows/${workflow}`;
  },

  async execution(form) {
    const { workflows, workflow, version } = form.dataset;
    for (const parameters of sweepOf(form)) {
      const body = fieldsOf(form);
      body.set("parameters", JSON.stringify(parameters));
      // The version whose parameters are on this page, so that one activated meanwhile does not run in its place.
      body.set("version_id", version);
      await send("POST", `${workflows}/${workflow}/executions`, body);
    }
    return `/workflows/${workflow}`;
  },
};

for (const form of document.querySelectorAll("form[data-upload]")) {
  const [problem, status, button] = ["[role=alert]", "[role=status]", "button"].map((it) => form.querySelector(it));
  const choice = watchDrop(form.querySelector(".drop"));
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    [button.disabled, problem.hidden, status.textContent] = [true, true, "Sending. Keep this page open for now."];
    try {
      location.assign(await senders[form.dataset.upload](form, await choice.files));
    } catch (error) {
      [button.disabled, problem.hidden, status.textContent, problem.textContent] = [false, false, "", error.message];
      problem.focus();
    }
  });
}

function fieldsOf(form) {
  const body = new FormData();
  for (const [name, value] of new FormData(form)) {
    const filled = value instanceof File ? value.name : value.trim();
    if (filled && !name.startsWith("parameter-")) body.append(name, value);
  }
  return body;
}

function withFiles(body, chosen) {
  if (!chosen?.files.length) throw new Error("Drop or choose a folder, a ZIP or some files first.");
  for (const [path, file] of chosen.files) body.append("file", file, path);
  return body;
}

/** Every combination of the values typed. All are checked first, so that a slip starts no part of a sweep. */
function sweepOf(form) {
  let runs = [{}];
  for (const input of form.querySelectorAll("[data-parameter]")) {
    const values = "numbers" in input.dataset ? numbersIn(input) : [input.type === "checkbox" ? input.checked : input.value];
    runs = runs.flatMap((run) => values.map((value) => ({ ...run, [input.dataset.parameter]: value })));
    if (runs.length > LARGEST_SWEEP) throw new Error(`A sweep has at most ${LARGEST_SWEEP} runs; give fewer values.`);
  }
  return runs;
}

function numbersIn(input) {
  const { parameter, min = -Infinity, max = Infinity } = input.dataset;
  // A comma alone divides nothing, since 0,5 may mean a half.
  const numbers = input.value.trim().split(/[,;]?\s+/).map((word) => {
    if (!NUMBER.test(word)) throw new Error(`${parameter}: “${word}” is not a number. Use a decimal point, and spaces between values.`);
    if (/^[+-]?\d+$/.test(word) && !Number.isSafeInteger(+word)) throw new Error(`${parameter}: ${word} has too many digits to be sent exactly.`);
    if (+word < +min || +word > +max) throw new Error(`${parameter} = ${word} is outside its bounds.`);
    return +word;
  });
  return [...new Set(numbers)];
}

/** Gives an object whose `files` is a promise of what was last dropped or chosen. */
function watchDrop(zone) {
  const choice = {};
  if (!zone) return choice;
  const output = zone.querySelector("output");
  const take = async (reading) => {
    choice.files = reading.then(named);
    const told = ({ name, files }) => `${name}: ${files.length} ${files.length === 1 ? "file" : "files"}`;
    output.textContent = await choice.files.then(told, (error) => error.message);
  };
  zone.addEventListener("change", ({ target }) => {
    take(Promise.resolve([...target.files].map((file) => [file.webkitRelativePath || file.name, file])));
  });
  for (const type of ["dragover", "dragleave", "drop"]) {
    zone.addEventListener(type, (event) => {
      event.preventDefault();
      zone.classList.toggle("over", type === "dragover");
      if (type !== "drop") return;
      const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
      take(Promise.all(entries.map(filesUnder)).then((found) => found.flat()));
    });
  }
  return choice;
}

async function filesUnder(entry) {
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((...ends) => entry.file(...ends))]];
  const reader = entry.createReader();
  const found = [];
  for (let batch; (batch = await new Promise((...ends) => reader.readEntries(...ends))).length; ) {
    found.push(...(await Promise.all(batch.map(filesUnder))));
  }
  return found.flat();
}

/** One folder gives its name to the run, and paths then start inside it. Hidden things, such as .git and .env, stay behind. */
function named(found) {
  if (!found.length) throw new Error("There are no files in that.");
  const top = found[0][0].split("/")[0];
  const oneFolder = found.every(([path]) => path.startsWith(`${top}/`));
  const files = found.map(([path, file]) => [oneFolder ? path.slice(top.length + 1) : path, file]);
  return { name: oneFolder ? top : top.replace(/\.zip$/i, ""), files: files.filter(([path]) => !/(^|\/)\./.test(path)) };
}
