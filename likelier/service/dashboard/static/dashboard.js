// Keeps a page live, and makes its forms quicker. Everything that is shown comes from the server, as HTML.
"use strict";

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const page = document.body.dataset;

function showLocalTimes(within) {
  for (const time of all("time", within)) {
    time.textContent = new Date(time.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  }
}

// Live regions

const isBeingFilledIn = (region) =>
  "typed" in region.dataset ||
  all("input", region).some((input) => input.value !== input.defaultValue || input === document.activeElement);

function replace(region, fresh) {
  const focused = all("a, button, [tabindex]", region).indexOf(document.activeElement);
  const focusedId = document.activeElement.id;
  const scrolled = all(".scrolls", region).map((box) => box.scrollLeft);
  region.replaceWith(fresh);
  all(".scrolls", fresh).forEach((box, index) => (box.scrollLeft = scrolled[index] ?? 0));
  if (focused >= 0) {
    const again = document.getElementById(focusedId) ?? all("a, button, [tabindex]", fresh)[focused];
    again?.focus({ preventScroll: true });
  }
}

async function refresh(source, seen) {
  const answer = await fetch(source, { headers: { Accept: "text/html", "X-Seen": seen ?? "" } });
  if (answer.redirected || answer.status === 404) return location.assign(answer.url);
  if (!answer.ok) throw new Error(answer.statusText);
  if (answer.status === 204) return;
  const fresh = new DOMParser().parseFromString(await answer.text(), "text/html");
  if (source !== (page.source ?? location.pathname)) return; // the reader has turned the page meanwhile
  showLocalTimes(fresh);
  let whole = true;
  for (const region of all("[data-live]")) {
    const next = fresh.getElementById(region.id);
    if (isBeingFilledIn(region)) whole = false;
    else if (!region.isEqualNode(next)) replace(region, next);
  }
  page.seen = (whole && fresh.body.dataset.seen) || "";
  if (!fresh.body.dataset.watch) delete page.watch;
  page.results = fresh.body.dataset.results;
  drawCharts();
}

async function watch() {
  while (page.watch) {
    await pause(Number(page.watch));
    if (document.hidden) continue;
    const failed = await refresh(page.source ?? location.pathname, page.seen).then(() => false, () => true);
    document.getElementById("offline").hidden = !failed;
  }
}

// Charts

const phone = matchMedia("(max-width: 600px)");
let drawing = false;

function addressOf(box) {
  const query = new URLSearchParams({ narrow: phone.matches || "narrow" in box.parentNode.dataset });
  for (const name of box.dataset.follows?.split(" ") ?? []) query.set(name, document.getElementById(name).value);
  return `${box.dataset.chart}?${query}#${page.results}`;
}

// One at a time, the most telling first, until none is out of date.
async function drawCharts() {
  if (drawing) return;
  drawing = true;
  const boxes = all("[data-chart]").sort((left, right) => left.dataset.turn - right.dataset.turn);
  const stale = (box) => box.dataset.drawn !== addressOf(box);
  while (boxes.some(stale)) {
    const started = performance.now();
    for (const box of boxes.filter(stale)) {
      const address = addressOf(box);
      const answer = await fetch(address).catch(() => null);
      const svg = answer?.ok ? await answer.text().catch(() => null) : null;
      if (svg === null) all(".waiting", box).forEach((note) => (note.textContent = "The chart could not be drawn."));
      else [box.innerHTML, box.hidden] = [svg, !svg];
      if (answer && answer.status !== 503) box.dataset.drawn = address;
    }
    // A busy study would otherwise keep the server drawing without a break.
    await pause(page.watch ? Math.min(10000, 1000 + performance.now() - started) : 300);
  }
  drawing = false;
}

phone.addEventListener("change", drawCharts);

// Links and buttons

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-swap]");
  if (link && !event.ctrlKey && !event.metaKey && !event.shiftKey) {
    event.preventDefault();
    page.source = link.pathname + link.search;
    history.replaceState(null, "", page.source);
    refresh(page.source).catch(() => location.assign(link.href));
  }
  const adder = event.target.closest("[data-add-row]");
  if (adder) {
    const template = adder.previousElementSibling;
    const number = all(".row", adder.parentNode).length;
    template.insertAdjacentHTML("beforebegin", template.innerHTML.replaceAll("-ROW", `-${number}`));
    template.previousElementSibling.querySelector("input, select").focus();
  }
});

// Forms

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.ariaBusy || form.id === "upload") event.preventDefault();
  if (!form.ariaBusy && form.id === "upload") upload(form).catch(() => form.submit());
  form.ariaBusy = "true";
});
addEventListener("pageshow", () => all("form").forEach((form) => (form.ariaBusy = null)));

// Sent from here, so that the file stays chosen when the server asks how to read it.
async function upload(form) {
  const answer = await fetch(form.action, { method: "POST", body: new FormData(form), headers: { Accept: "text/html" } });
  if (answer.redirected) return location.assign(answer.url);
  const fresh = new DOMParser().parseFromString(await answer.text(), "text/html").getElementById(form.id);
  fresh.file.files = form.file.files;
  form.replaceWith(fresh);
  fresh.file.focus();
}

function hideResponseAmongControls() {
  for (const box of all("[data-column]")) box.hidden = box.dataset.column === document.getElementById("response").value;
}

document.addEventListener("change", ({ target }) => {
  hideResponseAmongControls();
  drawCharts();
  if (!target.dataset.limit) return;
  const tooLarge = target.files[0]?.size > target.dataset.limit;
  target.setCustomValidity(tooLarge ? `The limit is ${target.dataset.limit / 1e6} MB.` : "");
  target.reportValidity();
});

// As in a spreadsheet, Enter goes down a column of results. From the last one it records them.
document.addEventListener("keydown", (event) => {
  const cell = event.target.closest("td.entry");
  const below = event.key === "Enter" && cell?.parentNode.nextElementSibling?.cells[cell.cellIndex];
  if (below && below.querySelector("input")) {
    event.preventDefault();
    below.querySelector("input").focus();
  }
});

// The link that the server prints carries the token after the #, which a browser sends to nobody.
const signIn = document.getElementById("sign-in");
if (signIn && location.hash.length > 20) {
  signIn.token.value = location.hash.slice(1);
  history.replaceState(null, "", location.pathname);
  signIn.submit();
}

for (const frame of all("iframe.report")) {
  const fit = () => {
    const content = frame.contentDocument.documentElement;
    new ResizeObserver(() => (frame.style.height = `${content.offsetHeight}px`)).observe(content);
    frame.previousElementSibling.hidden = true;
  };
  frame.addEventListener("load", fit);
  if (frame.contentDocument?.readyState === "complete" && frame.contentDocument.URL !== "about:blank") fit();
}

const firstFault = document.querySelector("[aria-invalid], .notice.error");
const firstResult = location.hash === "#running" ? document.querySelector("#running td input") : null;
addEventListener("load", () => (firstFault ?? firstResult)?.focus());
if (page.source) history.replaceState(null, "", page.source + location.hash);
showLocalTimes(document);
hideResponseAmongControls();
drawCharts();
watch();
