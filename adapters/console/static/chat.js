// Keeps the thread and the list of threads current, and handles the buttons in them.
// All the HTML put on the page here was drawn, and escaped, by the service.

import "./composer.js";
import { drafts } from "./drafts.js";
import { keepPlace, showEnd } from "./scroll.js";
import { chat, follow, send } from "./server.js";

const [entries, threads, text, stop] = ["entries", "threads", "text", "stop"].map((id) => document.getElementById(id));

// Text past the limit is kept and shown to be too long: `maxlength` would cut a paste without a word.
function count(reason) {
  const counter = document.getElementById(reason.getAttribute("aria-describedby"));
  const length = [...reason.value.trim()].length;
  counter.firstChild.textContent = length;
  reason.ariaInvalid = counter.classList.toggle("over", length > counter.dataset.most);
}

// Redraws a part of the page without taking the keyboard's focus, or a half-typed reason, away.
function redraw(part, draw) {
  const focused = part.contains(document.activeElement) && document.activeElement;
  const typed = [...part.querySelectorAll("input")];
  draw();
  for (const input of typed) document.getElementById(input.id)?.replaceWith(input);
  entries.querySelectorAll("input").forEach(count);
  if (focused) (document.getElementById(focused.id) ?? text).focus({ preventScroll: true });
}

// Returns whether the entry is new.
function show(entry) {
  const old = document.getElementById(entry.id);
  if (!old) entries.append(entry);
  else if (old.dataset.revision !== entry.dataset.revision) redraw(old, () => old.replaceWith(entry));
  return !old;
}

const parse = (html) => document.createRange().createContextualFragment(html).firstElementChild;

function list(html) {
  redraw(threads, () => (threads.innerHTML = html));
  const current = threads.querySelector("[aria-current] .title");
  if (current) document.title = `${current.textContent} · Sayso`;
}

follow((change) => {
  if (change.state !== "working" && document.activeElement === stop) text.focus();
  keepPlace(() => {
    chat.dataset.state = change.state;
    return change.entries.map(parse).filter(show);
  });
  if (change.threads) list(change.threads);
});

stop.onclick = () => send(stop, "POST", "/stop");

entries.onsubmit = async (event) => {
  event.preventDefault();
  const form = event.target;
  const body = new URLSearchParams(new FormData(form, event.submitter));
  const taken = await send(form, "POST", `/entries/${form.closest(".entry").dataset.id}/${form.dataset.to}`, body);
  // What comes of a decision is said at the end of the thread.
  if (taken && form.matches(".decision")) showEnd();
  if (taken) for (const reason of form.querySelectorAll("input")) drafts.set(reason.id, "");
};

for (const reason of entries.querySelectorAll("input")) {
  reason.value ||= drafts.get(reason.id);
  count(reason);
}
entries.oninput = ({ target }) => {
  drafts.set(target.id, target.value);
  count(target);
};

// Enter in the reason box would press the form's first button, and so approve by accident.
entries.onkeydown = (event) => {
  if (event.key === "Enter" && event.target.matches("input")) event.preventDefault();
};

// Browsers offer the clipboard only over HTTPS and on loopback.
chat.classList.toggle("no-clipboard", !navigator.clipboard);
entries.onclick = async (event) => {
  const button = event.target.closest(".copy");
  if (!button) return;
  // A long answer stands in several entries.
  const parts = entries.querySelectorAll(`[data-turn="${button.closest(".entry").querySelector(".prose").dataset.turn}"]`);
  await navigator.clipboard.writeText(Array.from(parts, (part) => part.dataset.markdown).join("\n"));
  button.classList.add("copied");
  setTimeout(() => button.classList.remove("copied"), 1500);
};
