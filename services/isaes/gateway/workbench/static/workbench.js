// What every page shares. A page's own script imports `send` from here.

const csrfToken = document.querySelector("meta[name=csrf-token]").content;
const moments = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const REFRESH_MILLISECONDS = 1000;

/** Calls the REST API with a JSON body or a FormData. A refusal is thrown, with the server's sentence. */
export async function send(verb, url, body) {
  const json = body !== undefined && !(body instanceof FormData);
  const headers = { "X-CSRF-Token": csrfToken, ...(json && { "Content-Type": "application/json" }) };
  const response = await fetch(url, { method: verb, headers, body: json ? JSON.stringify(body) : body });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.detail);
  return answer;
}

/** Fetches this page again and replaces each `[data-live]` element that has changed, by id. */
export async function refresh() {
  const response = await fetch(location.href);
  if (!response.ok || response.redirected) return;
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  localiseTimes(fresh);
  for (const old of document.querySelectorAll("[data-live]")) {
    const next = fresh.getElementById(old.id);
    if (!next) continue;
    for (const open of old.querySelectorAll("details[id][open]")) fresh.getElementById(open.id)?.setAttribute("open", "");
    if (next.isEqualNode(old)) continue;
    const focused = old.contains(document.activeElement) && document.activeElement;
    for (const select of old.querySelectorAll("select[id]")) {
      const twin = fresh.getElementById(select.id);
      if (twin && [...twin.options].some((option) => option.value === select.value)) twin.value = select.value;
    }
    old.replaceWith(next);
    if (focused) twinOf(focused, next)?.focus({ preventScroll: true });
  }
}

function twinOf(element, region) {
  const alike = (each) => each.textContent === element.textContent && each.href === element.href;
  return document.getElementById(element.id) ?? [...region.querySelectorAll(element.tagName)].find(alike);
}

function localiseTimes(root) {
  for (const time of root.querySelectorAll("time[datetime]")) time.textContent = moments.format(new Date(time.dateTime));
}

// While any element has `data-busy`, the live parts of the page keep themselves current.
async function watch() {
  // A server that is restarting is simply asked again.
  if (!document.hidden && document.querySelector("[data-busy]")) await refresh().catch(() => {});
  setTimeout(watch, REFRESH_MILLISECONDS);
}

document.addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

localiseTimes(document);
const problem = document.querySelector("#problem[tabindex]");
for (let each = problem; (each = each?.parentElement?.closest("details")); ) each.open = true;
problem?.focus();
setTimeout(watch, REFRESH_MILLISECONDS);
