// Keeps the thread and the list of threads current, and handles the buttons in them.
// All the HTML put on the page here was drawn, and escaped, by the service.

import "./composer.js";
import { chat, follow, send } from "./server.js";

const [entries, threads, text, stop, scroller] = ["entries", "threads", "text", "stop", "scroller"]
  .map((id) => document.getElementById(id));

// Redraws a part of the page without taking the keyboard's focus, or a half-typed reason, away.
function redraw(part, draw) {
  const focused = part.contains(document.activeElement) && document.activeElement;
  const typed = [...part.querySelectorAll("input")];
  draw();
  for (const input of typed) document.getElementById(input.id)?.replaceWith(input);
  if (focused) (document.getElementById(focused.id) ?? text).focus({ preventScroll: true });
}

function show(html) {
  const entry = document.createRange().createContextualFragment(html).firstElementChild;
  const old = document.getElementById(entry.id);
  if (!old) entries.append(entry);
  else if (old.dataset.revision !== entry.dataset.revision) redraw(old, () => old.replaceWith(entry));
}

function list(html) {
  redraw(threads, () => (threads.innerHTML = html));
  const current = threads.querySelector("[aria-current] .title");
  if (current) document.title = `${current.textContent} · Sayso`;
}

follow((change) => {
  const { scrollTop, scrollHeight } = scroller;
  if (change.state !== "working" && document.activeElement === stop) text.focus();
  chat.dataset.state = change.state;
  change.entries.forEach(show);
  // A reader who has scrolled up keeps their place while the answer grows.
  if (scrollTop < -8) scroller.scrollTop = scrollTop - (scroller.scrollHeight - scrollHeight);
  if (change.threads) list(change.threads);
});

stop.onclick = () => send(stop, "POST", "/stop");

entries.onsubmit = async (event) => {
  event.preventDefault();
  const form = event.target;
  const body = new URLSearchParams(new FormData(form, event.submitter));
  const taken = await send(form, "POST", `/entries/${form.closest(".entry").dataset.id}/${form.dataset.to}`, body);
  // What comes of a decision is said at the end of the thread.
  if (taken && form.matches(".decision")) scroller.scrollTop = 0;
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
