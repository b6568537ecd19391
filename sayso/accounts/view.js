// Shows the sandbox's browser as a picture, and sends it what the person does.

const byId = (id) => document.getElementById(id);
const [stage, picture, text, basic] = ["stage", "picture", "text", "basic"].map(byId);
const LIVE = ["claimed", "open", "ready"];
const QUICK_MS = 150, SLOW_MS = 1500, TOOLBAR_PIXELS = 128, DRAG_PIXELS = 8;

let gestures = [], wishes = {}, fields = [], seen = "", typed = [], drag = null, wake = () => {};

const within = (value, least, most) => Math.min(Math.max(value, least), most);
const size = () => ({
  width: within(Math.round(stage.clientWidth || Math.min(innerWidth, 960)), 200, 1440),
  height: within(Math.round(stage.clientHeight || innerHeight - TOOLBAR_PIXELS), 200, 1440),
});

function send(gesture) {
  const last = gestures.at(-1);
  if (gesture.kind === "scroll" && last?.kind === "scroll") {
    for (const way of ["right", "down"]) last[way] = within(last[way] + gesture[way], -5000, 5000);
  } else {
    gestures.push(gesture);
  }
  wake();
}

function wish(name) {
  wishes[name] = true;
  wake();
}

function enter(state) {
  for (const part of document.querySelectorAll("[data-in]")) part.hidden = !part.dataset.in.split(" ").includes(state);
}

function show(sight) {
  enter(sight.state);
  if (sight.state === "claimed") wishes.start = true;
  if (sight.code) {
    byId("code").textContent = `connect ${sight.code}`;
    byId("company").href = byId("company").dataset.to + sight.code;
  }
  if (!("mark" in sight)) return;
  if (sight.picture) picture.src = `data:image/jpeg;base64,${sight.picture}`;
  ({ fields, mark: seen } = sight);
  picture.style.width = `${size().width}px`;
  byId("origin").textContent = sight.origin;
  byId("finish").disabled = sight.state !== "ready";
  for (const name of ["basic", "blocked", "unreachable"]) {
    byId(name).hidden = !sight[name];
    byId(name).querySelector("b").textContent = sight[name];
  }
  const focused = fields.find((field) => field.focused);
  if (focused && !gestures.length && !text.value) hideTyping(focused.secret);
}

function hideTyping(secret) {
  text.type = secret ? "password" : "text";
}

// The box holds only what was typed into the field that the page is in. Until that is known, it shows nothing.
function leaveField(secret = true) {
  [text.value, typed] = ["", []];
  hideTyping(secret);
}

function press(key) {
  send({ kind: "key", key });
  leaveField();
}

// By difference, because a phone's keyboard and Korean input replace what they wrote, and name no keys.
text.addEventListener("input", () => {
  const now = [...text.value];
  let same = 0;
  while (same < typed.length && typed[same] === now[same]) same++;
  for (const _ of typed.slice(same)) send({ kind: "key", key: "Backspace" });
  if (now.length > same) send({ kind: "type", text: now.slice(same).join("") });
  typed = now;
});
text.addEventListener("keydown", (event) => {
  if (event.key === "Backspace" && !text.value) send({ kind: "key", key: "Backspace" });
  if (event.key === "Escape") text.blur();
  if (event.key === "Tab") {
    event.preventDefault();
    press(event.shiftKey ? "Shift+Tab" : "Tab");
  }
});
byId("typing").addEventListener("submit", (event) => {
  event.preventDefault();
  press("Enter");
});
byId("next").addEventListener("click", () => {
  press("Tab");
  text.focus();
});

function placeOf(event) {
  const box = picture.getBoundingClientRect(), zoom = size().width / box.width;
  return { x: (event.clientX - box.x) * zoom, y: (event.clientY - box.y) * zoom };
}

picture.addEventListener("pointerdown", (event) => { drag = { ...placeOf(event), moved: false }; });
picture.addEventListener("pointermove", (event) => {
  if (!drag || !event.buttons) return;
  const at = placeOf(event), right = drag.x - at.x, down = drag.y - at.y;
  if (!drag.moved && Math.hypot(right, down) < DRAG_PIXELS) return;
  send({ kind: "scroll", ...at, right, down });
  drag = { ...at, moved: true };
});
picture.addEventListener("wheel", (event) => {
  event.preventDefault();
  send({ kind: "scroll", ...placeOf(event), right: event.deltaX, down: event.deltaY });
});
picture.addEventListener("click", (event) => {
  if (drag?.moved) return;
  const { x, y } = placeOf(event);
  const field = fields.find((at) => x >= at.x && x <= at.x + at.width && y >= at.y && y <= at.y + at.height);
  send({ kind: "click", x, y });
  leaveField(field?.secret);
  if (field || matchMedia("(pointer: fine)").matches) text.focus();
  else text.blur();
});

basic.addEventListener("submit", (event) => {
  event.preventDefault();
  send({ kind: "basic", user: basic.elements.user.value, text: basic.elements.password.value });
  basic.elements.password.value = "";
});
byId("restart").addEventListener("click", () => {
  send({ kind: "restart" });
  leaveField();
});
byId("finish").addEventListener("click", () => wish("finish"));
byId("start").addEventListener("click", () => {
  seen = "";
  enter("claimed");
  wish("start");
});

// One request at a time, so that keys arrive in order. A lost one is not repeated: it may have been typed.
for (let state = "claimed", pause = QUICK_MS; ; ) {
  const screen = { ...size(), scale: within(devicePixelRatio, 1, 2), seen, gestures: gestures.splice(0, 100), ...wishes };
  wishes = {};
  try {
    const response = await fetch(location.pathname, {
      method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(screen),
    });
    const sight = await response.json();
    state = sight.state;
    show(sight);
    byId("offline").hidden = true;
  } catch {
    byId("offline").hidden = false;
    if (!seen) enter(state = "down");
  }
  pause = screen.gestures.length || screen.start ? QUICK_MS : Math.min(pause * 1.4, SLOW_MS);
  if (!gestures.length && !Object.keys(wishes).length) {
    await new Promise((resolve) => {
      wake = resolve;
      if (LIVE.includes(state)) setTimeout(resolve, pause);
    });
  }
}
