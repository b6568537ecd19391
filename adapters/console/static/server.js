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
    const headers = { "X-CSRF-Token": chat.dataset.csrf, "X-Time-Zone": Intl.DateTimeFormat().resolvedOptions().timeZone };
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

const next = (target, event) => new Promise((resolve) => target.addEventListener(event, resolve, { once: true }));

// Asks for changes again and again. The service holds each request for a second at most, so however many
// windows share the browser's six connections, one soon comes free for a message.
export async function follow(onChange) {
  let known = {};
  for (;;) {
    while (document.hidden) await next(document, "visibilitychange");
    try {
      const response = await fetch(`${threadPath}/changes?${new URLSearchParams(known)}`, { priority: "low" });
      // The session has ended, and the page must not go on showing what it may no longer read.
      if (response.status === 401) return location.reload();
      if (!response.ok) throw new Error(response.statusText);
      offline.hidden = true;
      if (response.status === 204) continue;
      const change = await response.json();
      onChange(change);
      known = { after: change.after, seen: change.seen };
    } catch {
      offline.hidden = false;
      await new Promise((resolve) => setTimeout(resolve, 1000));
    }
  }
}
