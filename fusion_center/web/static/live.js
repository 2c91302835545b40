// Keeps a page current by fetching it again, and says so when it no longer can.
"use strict";

const POLL_MS = 2000;
const STALE_MS = 12000;
const KEPT = ".plot, input, select";  // their insides are Plotly's, or the user's
let heard = Date.now();
let failure = "";  // why the hub says that it cannot answer
let turn = Promise.resolve();

async function ask(address, options = {}) {
  // Without the user and password that the page's own address may hold, which fetch refuses.
  const url = new URL(address, location.origin);
  const response = await fetch(url, { signal: AbortSignal.timeout(STALE_MS), ...options });
  if (response.ok) return response;
  if (response.status === 401) location.reload();  // the login has ended, and the form takes this page's place
  const text = await response.text();
  const message = text.startsWith("{") ? JSON.parse(text).detail : text;
  throw Object.assign(new Error(message), { status: response.status });
}

// Makes a node like its fresh copy. What is unchanged keeps its focus, its typed text and its camera.
function patch(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.matches(".plot")) {
    Object.assign(old.dataset, fresh.dataset);
    return;
  }
  for (const { name } of [...old.attributes]) {
    if (!fresh.hasAttribute(name) && name !== "open") old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  if (old.matches(KEPT)) return;
  const key = (node) => `${node.nodeName} ${node.getAttribute?.("id") ?? node.getAttribute?.("name") ?? ""}`;
  const spare = [...old.childNodes].filter((node) => node.nodeName !== "OUTPUT");
  const wanted = [...fresh.childNodes].map((child) => {
    const at = spare.findIndex((node) => key(node) === key(child));
    if (at < 0) return child;
    const [match] = spare.splice(at, 1);
    patch(match, child);
    return match;
  });
  for (const node of spare) {
    if (holdsDraft(node)) node.classList.add("left");
    else node.remove();
  }
  wanted.forEach((node, at) => old.childNodes[at] === node || old.insertBefore(node, old.childNodes[at] ?? null));
}

async function update() {
  const asked = Date.now();
  const text = await (await ask(location.pathname + location.search)).text();
  const fresh = new DOMParser().parseFromString(text, "text/html");
  const focused = document.activeElement;
  patch(document.querySelector("main"), fresh.querySelector("main"));
  if (focused !== document.activeElement) focused.focus({ preventScroll: true });  // it has been moved
  noteChanges();
  await drawPlots();  // a drawing that is behind makes the page stale too
  document.title = fresh.title;
  [heard, failure] = [asked, ""];
}

function refresh() {
  const failed = (error) => {
    failure = error.status >= 500 ? error.message : "";
    console.warn(error);
  };
  turn = turn.then(update).catch(failed).then(checkAge);
  return turn;
}

function checkAge() {
  const stale = Boolean(failure) || Math.abs(Date.now() - heard) > STALE_MS;
  document.body.classList.toggle("stale", stale);
  document.getElementById("stale").hidden = !stale;
  if (stale) {
    document.getElementById("heard").textContent = new Date(heard).toLocaleString();
    document.getElementById("cause").textContent = failure ? `The hub is not working: ${failure}.` : "The hub does not answer.";
    document.title = `${failure ? "The hub is not working" : "Out of date"} · Lamella`;
  }
}

async function poll() {
  const began = Date.now();
  await refresh();
  // A page that is slow to make is asked for less often.
  setTimeout(poll, Math.min(Math.max(POLL_MS, 10 * (Date.now() - began)), STALE_MS / 3));
}

if (!document.getElementById("error")) {
  noteChanges();
  turn = drawPlots().catch((error) => console.warn(error));
  setTimeout(poll, POLL_MS);
  setInterval(checkAge, 1000);
  document.addEventListener("visibilitychange", () => document.hidden || refresh());
  addEventListener("pageshow", checkAge);
} else {
  setTimeout(() => location.reload(), STALE_MS);
}
