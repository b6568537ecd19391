// Talks to the service, and says on the page when that fails.

export const chat = document.getElementById("chat");
export const threadPath = `/threads/${chat.dataset.key}`;

const problem = document.getElementById("problem");
const offline = document.getElementById("offline");

export function tell(text) {
  problem.textContent = text;
  problem.hidden = !text;
}

// Sends a form's content unless it is already on its way. Returns whether the service took it.
export async function send(form, method, path, body) {
  if (form.ariaBusy === "true") return false;
  form.ariaBusy = "true";
  try {
    const headers = { "X-CSRF-Token": chat.dataset.csrf };
    const response = await fetch(threadPath + path, { method, body, headers });
    tell(response.status < 500 ? await response.text() : chat.dataset.unreachable);
    return response.ok;
  } catch {
    tell(chat.dataset.unreachable);
    return false;
  } finally {
    form.ariaBusy = "false";
  }
}

// A browser allows six connections to one host, so a hidden tab gives up its streams.
export function listen(path, onEvent) {
  let source;
  const connect = () => {
    source?.close();
    if (document.hidden) return;
    source = new EventSource(path);
    source.onopen = () => (offline.hidden = true);
    source.onmessage = (event) => onEvent(JSON.parse(event.data));
    source.onerror = () => {
      offline.hidden = false;
      // The browser tries again by itself only when it got no answer at all.
      if (source.readyState === EventSource.CLOSED) setTimeout(connect, 3000);
    };
  };
  document.addEventListener("visibilitychange", connect);
  connect();
}
