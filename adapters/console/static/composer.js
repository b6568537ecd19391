// The box in which a message is written, with its files.

import { chat, send, tell, threadPath } from "./server.js";

const [composer, text, picker, chosen, chip, scroller] = ["composer", "text", "picker", "chosen", "chip", "scroller"]
  .map((id) => document.getElementById(id));

const files = new Map(); // by the chip that shows each
let messageId; // kept while the message is unchanged, so that a second try cannot be answered twice

function changed() {
  messageId = undefined;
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
  const { maxFiles, maxMb, tooMany, tooBig } = composer.dataset;
  if (all.length > maxFiles) return tell(tooMany);
  if (all.reduce((sum, file) => sum + file.size, 0) > maxMb * 2 ** 20) return tell(tooBig);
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

async function submit() {
  const written = text.value;
  const sent = new Map(files);
  if (!written.trim() && !sent.size) return;
  const body = new FormData();
  body.set("text", written);
  for (const file of sent.values()) body.append("file", file);
  messageId ??= Array.from(crypto.getRandomValues(new Uint8Array(24)), (n) => (n % 16).toString(16)).join("");
  if (!(await send(composer, "PUT", `/entries/${messageId}`, body))) return;
  // What was typed or attached meanwhile stays.
  if (text.value.startsWith(written)) text.value = text.value.slice(written.length);
  for (const item of sent.keys()) detach(item);
  changed();
  history.replaceState(null, "", threadPath);
  scroller.scrollTop = 0;
}

composer.onsubmit = (event) => {
  event.preventDefault();
  submit();
};

text.oninput = changed;
text.onkeydown = (event) => {
  // While Korean is being composed, Enter only finishes the syllable.
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  submit();
};

for (const suggestion of document.querySelectorAll(".suggestion")) {
  suggestion.onclick = () => {
    if (composer.ariaBusy === "true") return;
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
