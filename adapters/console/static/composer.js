// The box in which a message is written, with its files.

import { drafts } from "./drafts.js";
import { showEnd } from "./scroll.js";
import { chat, send, tell, threadPath } from "./server.js";

const [composer, text, picker, chosen, chip] = ["composer", "text", "picker", "chosen", "chip"]
  .map((id) => document.getElementById(id));

const files = new Map(); // by the chip that shows each
const outbox = []; // the message that is on its way, and those that wait behind it
let leaving = ""; // its text, which stays in the box until the service has taken it
let failedId; // kept while a failed message is unchanged, so that a second try cannot be answered twice

const typed = () => (text.value.startsWith(leaving) ? text.value.slice(leaving.length) : text.value);
const unsent = () => [...outbox.map((message) => message.text), typed()].filter(Boolean).join("\n");
const newId = () => Array.from(crypto.getRandomValues(new Uint8Array(24)), (n) => (n % 16).toString(16)).join("");

function changed() {
  failedId = undefined;
  drafts.set("text", unsent());
  text.style.height = "auto";
  text.style.height = `${text.scrollHeight}px`;
}

function detach(item) {
  files.delete(item);
  item.remove();
  changed();
}

function attach(added) {
  const all = [...files.values(), ...added];
  const sizes = all.map((file) => file.size / 2 ** 20);
  const { maxFiles, maxFileMb, maxMb, tooMany, tooBig } = composer.dataset;
  if (all.length > maxFiles) return tell(tooMany);
  if (Math.max(...sizes) > maxFileMb || sizes.reduce((sum, size) => sum + size, 0) > maxMb) return tell(tooBig);
  for (const file of added) {
    const item = chip.content.firstElementChild.cloneNode(true);
    item.querySelector(".title").textContent = file.name;
    item.querySelector("button").onclick = () => {
      detach(item);
      text.focus();
    };
    files.set(item, file);
    chosen.append(item);
  }
  tell("");
  changed();
  text.focus();
}

function submit() {
  const taken = outbox.flatMap((message) => message.chips);
  const message = { id: failedId ?? newId(), text: typed(), chips: [...files.keys()].filter((each) => !taken.includes(each)) };
  if (!message.text.trim() && !message.chips.length) return;
  if (outbox.push(message) === 1) {
    leaving = message.text;
    deliver();
  } else {
    text.value = leaving = "";
  }
  changed();
}

function bodyOf(message) {
  const body = new FormData();
  body.set("text", message.text);
  for (const file of message.chips.map((item) => files.get(item)).filter(Boolean)) {
    body.append("file", file);
    // A browser garbles the quotes in a file's name, but not those in a field.
    body.append("name", file.name);
  }
  return body;
}

async function deliver() {
  while (outbox.length) {
    const [message] = outbox;
    if (!(await send(composer, "PUT", `/entries/${message.id}`, bodyOf(message)))) return takeBack(message);
    outbox.shift();
    if (leaving) [text.value, leaving] = [typed(), ""];
    drafts.set("text", "");
    history.replaceState(null, "", threadPath);
    message.chips.forEach(detach);
    changed();
    showEnd();
  }
}

// All that was not sent goes back into the box.
function takeBack(failed) {
  [text.value, leaving] = [unsent(), ""];
  outbox.length = 0;
  changed();
  if (text.value === failed.text && files.size === failed.chips.length) failedId = failed.id;
}

composer.onsubmit = (event) => {
  event.preventDefault();
  submit();
};

text.value ||= drafts.get("text");
changed();
text.oninput = changed;
text.onkeydown = (event) => {
  // While Korean is being composed, Enter only finishes the syllable.
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  submit();
};

for (const suggestion of document.querySelectorAll(".suggestion")) {
  suggestion.onclick = () => {
    if (outbox.length) return;
    text.value = suggestion.textContent;
    changed();
    text.focus();
    submit();
  };
}

document.getElementById("attach").onclick = () => picker.click();
picker.onchange = () => {
  attach([...picker.files]);
  picker.value = "";
};

text.onpaste = (event) => {
  const { files: pasted, types } = event.clipboardData;
  // Cells copied from a spreadsheet come as a picture too; their text is the better copy.
  if (!pasted.length || (types.includes("text/plain") && types.includes("text/html"))) return;
  event.preventDefault();
  attach([...pasted]);
};

document.ondragover = (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  chat.classList.add("dropping");
};
document.ondragleave = () => chat.classList.remove("dropping");
document.ondrop = (event) => {
  chat.classList.remove("dropping");
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  attach([...event.dataTransfer.files]);
};
