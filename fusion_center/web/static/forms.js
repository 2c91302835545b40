// Sends a page's forms as JSON. An action happens once, on what its user has seen, and loses no typed note.
"use strict";

const READING_MS = 1500;  // a change that is younger than this has not been read
const shown = new WeakMap();  // for each form with a button that acknowledges: which revision, and since when

function holdsDraft(node) {
  return [...(node.querySelectorAll?.("[data-draft]") ?? [])].some((input) => input.value);
}

// After the page is loaded or patched.
function noteChanges() {
  for (const input of document.querySelectorAll("[data-draft]")) input.value ||= sessionStorage.getItem(input.dataset.draft) ?? "";
  for (const { form, dataset } of document.querySelectorAll("[data-seen]")) {
    const before = shown.get(form);
    if (before?.seen === dataset.seen) continue;
    // Whoever is typing is looking elsewhere.
    const unreadUntil = !before ? 0 : holdsDraft(form) ? Infinity : performance.now() + READING_MS;
    shown.set(form, { seen: dataset.seen, unreadUntil });
  }
}

function say(form, text) {
  form.querySelector("output")?.remove();
  if (text) form.appendChild(document.createElement("output")).textContent = text;
}

function forgetDraft(form, sent) {
  for (const input of form.querySelectorAll("[data-draft]")) {
    if (input.value.startsWith(sent[input.name])) input.value = input.value.slice(sent[input.name].length);
    sessionStorage.setItem(input.dataset.draft, input.value);
  }
}

document.addEventListener("input", ({ target }) => {
  if (target.dataset.draft) sessionStorage.setItem(target.dataset.draft, target.value);
});

// By the second click of a double one, another button may have moved under the pointer.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("form[data-post] button")) event.preventDefault();
});

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.dataset.post) return;
  event.preventDefault();
  if (form.sending) return;
  const { post = form.dataset.post, seen } = event.submitter?.dataset ?? {};
  if (seen && shown.get(form)?.unreadUntil > performance.now()) {
    shown.get(form).unreadUntil = 0;
    return say(form, "The alert has just changed, and is not acknowledged: read it again.");
  }
  const fields = Object.fromEntries(new FormData(form));
  const body = JSON.stringify(seen ? { ...fields, seen: Number(seen) } : fields);
  say(form, "");
  form.sending = true;
  try {
    await ask(post, { method: "POST", headers: { "Content-Type": "application/json" }, body });
    forgetDraft(form, fields);
  } catch (error) {
    if (error.status === 409) forgetDraft(form, fields);  // the note was logged all the same
    say(form, error.status === 409 ? error.message : `That failed: ${error.message}`);
  }
  await refresh();
  form.sending = false;
});

document.addEventListener("pick", (event) => {
  const form = document.querySelector("form[data-pick]") ?? document.getElementById("open-member");
  form.querySelector("input").value = event.detail;
  form.requestSubmit();
});
