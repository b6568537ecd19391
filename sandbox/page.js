// Runs in every frame before the page's own scripts. It is a convenience and guards nothing:
// a page can undo all of it, and the gate still holds its writes.
(() => {
  const { setTimeout: later, clearTimeout: cancel, setInterval: every, requestAnimationFrame: frame } = window;
  const now = Date.now.bind(Date);
  const QUIET_MS = 50, SHORT_TIMER_MS = 1000, TIMER_DEPTH = 3, TIMER_PATIENCE_MS = 2500, MAX_VALUE_CHARS = 1e6;
  const timers = new Map(), requests = new Set(), roots = new Set();
  let parked = false, parkOrder = 0, changed = now(), fired = { depth: 0, at: 0 };

  // While a write is held, time stands still for the page, so that it does not give the request up.
  const arm = (timer) => later(() => {
    if (parked) return void (timer.due = true);
    timers.delete(timer.id);
    fired = { depth: timer.depth, delay: timer.delay, at: Infinity };
    try { timer.run(); } finally { fired.at = now(); }
  }, timer.delay);
  window.setTimeout = (handler, delay, ...rest) => {
    const run = typeof handler === "function" ? () => handler.apply(window, rest) : () => (0, eval)(handler);
    // A timer set just after another ran, as by `await sleep()`, continues that one's chain.
    const timer = { run, delay: +delay || 0, began: now(), depth: now() - fired.at < 3 ? fired.depth + 1 : 1 };
    // A second that follows a second is a clock, as behind "2 minutes ago", and will never be done.
    if (timer.depth > 1 && timer.delay === 1000 && fired.delay === 1000) timer.depth = Infinity;
    timer.id = timer.handle = arm(timer);
    timers.set(timer.id, timer);
    return timer.id;
  };
  window.clearTimeout = window.clearInterval = (id) => {
    cancel(timers.get(+id)?.handle ?? id);
    timers.delete(+id);
  };
  window.setInterval = (handler, delay, ...rest) => typeof handler === "function"
    ? every(() => parked || handler.apply(window, rest), delay)
    : every(handler, delay);
  AbortSignal.timeout = (delay) => {
    const controller = new AbortController();
    const id = window.setTimeout(() => controller.abort(new DOMException("signal timed out", "TimeoutError")), delay);
    timers.get(id).depth = Infinity;
    return controller.signal;
  };
  const send = XMLHttpRequest.prototype.send;
  XMLHttpRequest.prototype.send = function (...body) {
    if (parked && this.timeout) this.timeout = 0;
    requests.add(this);
    this.addEventListener("loadend", () => requests.delete(this));
    return send.apply(this, body);
  };
  const park = (order, on) => {
    if (order < parkOrder) return;
    parkOrder = order;
    if (parked === on) return;
    parked = on;
    for (const request of requests) if (on && request.timeout) request.timeout = 0;
    for (const timer of on ? [] : timers.values()) {
      // Each gets its full delay again, or a deadline could pass just as the answer arrives.
      cancel(timer.handle);
      timer.handle = arm(timer);
      if (timer.due) timer.began = now();
    }
  };

  // A click on an option of the native list selects nothing, so lists are drawn by the page.
  const STYLE = `select:not([multiple], [size]), select[size="1"]:not([multiple]), ::picker(select)
    { appearance: base-select !important } select { align-items: center; white-space: nowrap }
    * { caret-animation: manual }`;
  let sheet, watched;
  const touch = () => { changed = now(); };
  const adopt = (root) => root.adoptedStyleSheets.includes(sheet) || root.adoptedStyleSheets.push(sheet);
  const observer = new MutationObserver(touch);
  const watch = (root) => {
    roots.add(new WeakRef(root));
    adopt(root);
    observer.observe(root, { subtree: true, childList: true, attributes: true, characterData: true });
    root.addEventListener("scroll", touch, { capture: true, passive: true });
    return root;
  };
  // A popup keeps the window that it had while blank, so this script does not run again for its page.
  const followDocument = () => {
    if (watched === document) return;
    watched = document;
    roots.clear();
    sheet = new CSSStyleSheet();
    sheet.replaceSync(STYLE);
    watch(document);
  };
  const liveRoots = () => (followDocument(), [...roots].flatMap((ref) => ref.deref() ?? (roots.delete(ref), [])));
  const attach = Element.prototype.attachShadow;
  Element.prototype.attachShadow = function (options) {
    followDocument();
    return watch(attach.call(this, options));
  };
  followDocument();

  const isBusy = (since) => document.readyState === "loading"
    || now() - Math.max(changed, since) < QUIET_MS
    || (!parked && now() - since < TIMER_PATIENCE_MS && [...timers.values()].some(
      (timer) => timer.began >= since && timer.delay <= SHORT_TIMER_MS && timer.depth <= TIMER_DEPTH))
    || document.getAnimations().some((animation) => animation.playState === "running"
      && animation.effect.getComputedTiming().endTime <= 2 * SHORT_TIMER_MS);
  // Resolves to whether the frame came to rest in time.
  const rest = async (since, acted, patience) => {
    const deadline = now() + patience;
    changed = Math.max(changed, acted);
    liveRoots().forEach(adopt);
    while (isBusy(since)) {
      if (now() > deadline) return false;
      await new Promise((resolve) => later(resolve, 10));
    }
    // A frame that is out of sight is never painted.
    await new Promise((resolve) => { frame(resolve); later(resolve, 50); });
    return true;
  };

  const tidy = (text) => (text ?? "").replace(/\s+/g, " ").trim().replace(/ ?[:*]+$/, "").slice(0, 200);
  const ownText = (node) => [...node.childNodes].map((child) => child.nodeType === Node.TEXT_NODE ? child.data
    : child.matches?.("select, textarea, button, script, style") ? " " : ownText(child)).join("");
  const labelOf = (control) => {
    const named = [...(control.ariaLabelledByElements ?? []), ...(control.labels ?? [])][0];
    return tidy((named && ownText(named)) || control.ariaLabel || control.placeholder || control.title);
  };
  // A form says "no" to a checkbox or a list by leaving it out, which an approver could not see in the request.
  const mayBeLeftOut = (control) => control.matches("[type=checkbox], select[multiple]");
  const addressOf = (form) => URL.parse(form.getAttribute("action") || document.URL, document.baseURI)?.href ?? "";
  const formOf = ({ form }) => ({
    address: addressOf(form),
    names: [...form.querySelectorAll("input[name]:enabled, textarea[name]:enabled")]
      .filter((other) => other.name && /^(hidden|text)/.test(other.type)).slice(0, 20).map((other) => other.name),
  });

  // What each field held when it was loaded; null where that is not known. Its `defaultValue` would not do:
  // frameworks keep that equal to the value, and for a hidden field it is the value.
  const states = new WeakMap(), lists = new Map();
  const held = (control) => control.options ? [...control.selectedOptions].map((option) => option.value)
    : /^(checkbox|radio)$/.test(control.type) && !control.checked ? [] : [control.value];
  const differ = (one, other) => JSON.stringify(one) !== JSON.stringify(other);
  const stateOf = (control) => {
    const now = held(control), shown = control.checkVisibility();
    const state = states.get(control) ?? { loaded: now, now, shown };
    states.set(control, state);
    // A script that fills a text in plain sight may be loading another record, or be a date picker.
    if (differ(now, state.now) && !state.used && shown && !control.options && !/^(checkbox|radio)$/.test(control.type))
      state.loaded = state.shown ? null : now;
    if (control.type === "file" && control.value) state.loaded = null;
    return Object.assign(state, { now, shown, used: false });
  };
  addEventListener("input", (event) => {
    const [control] = event.composedPath();
    states.set(control, { loaded: null, ...states.get(control), used: true });
  }, true);
  // Before a widget takes such a list apart, to put it together again when the form is sent.
  addEventListener("DOMContentLoaded", () => document.querySelectorAll("select[multiple][name]").forEach((list) => {
    const chosen = [...list.selectedOptions].map((option) => [option.value, tidy(option.text)]);
    if (chosen.length) lists.set(list.name, chosen);
  }), true);
  const fields = () => liveRoots()
    .flatMap((root) => [...root.querySelectorAll("input, select, textarea, button[name]")]).slice(0, 2000);
  // After a write nobody can tell which of the edits the site has kept.
  const written = () => fields().forEach((control) => {
    const state = stateOf(control);
    if (differ(state.now, state.loaded)) state.loaded = null;
    lists.delete(control.name);
  });
  const addVersion = (versions, control, name) => {
    if (/^(password|submit|button|image|reset)$/.test(control.type) || control.matches(":disabled")) return;
    const { form } = control, state = stateOf(control);
    const version = versions.get(form) ?? { loaded: [], now: [], address: form ? addressOf(form) : "", focused: false };
    versions.set(form, version);
    // A link can fill a form in, and so does going back to it. Neither was ever saved.
    const known = version.loaded && state.loaded && !new URLSearchParams(location.search).has(name, state.loaded[0])
      && performance.getEntriesByType("navigation")[0]?.type !== "back_forward";
    const listed = control.multiple && lists.get(name)?.map(([value]) => value);
    version.loaded = listed || (known ? [...version.loaded, ...state.loaded] : null);
    version.now.push(...state.now);
    version.focused ||= control.matches(":focus");
  };

  const PRESSABLE = `a, button, summary, [type=submit], [type=button], [type=image], [type=checkbox], [type=radio],
    [role=button], [role=link], [role^=menuitem], [role=option], [role=tab], [role=checkbox], [role=switch]`;
  for (const kind of ["mousedown", "click"]) addEventListener(kind, (event) => {
    const control = event.isTrusted && event.composedPath().find((node) => node.matches?.(PRESSABLE));
    if (!control) return;
    const caption = control.matches("[type=submit], [type=button]") && control.value;
    const name = tidy(control.innerText) || (control.ariaLabel ?? "") || caption || labelOf(control) || control.alt;
    window.saysoPressed?.(tidy(name).toWellFormed());
  }, true);

  // What the page calls its fields. Read before each action: a held navigation hangs every script.
  const read = () => {
    const controls = new Map(), forms = new Map(), passwords = [];
    for (const element of fields()) {
      const password = element.type === "password", name = element.name || element.id;
      if (password) passwords.push(element.value);
      if (!name) continue;
      const control = controls.get(name)
        ?? { label: "", hidden: true, password: false, choices: [...(lists.get(name) ?? [])], versions: new Map() };
      addVersion(control.versions, element, name);
      const label = labelOf(element), seen = controls.has(name);
      controls.set(name, control);
      control.password ||= password;
      if (element.name && element.form && !element.matches(":disabled") && mayBeLeftOut(element)) {
        if (!forms.has(element.form)) forms.set(element.form, formOf(element));
        control.form = forms.get(element.form);
      }
      control.hidden &&= element.type === "hidden" || element.type === "submit";
      if (element.type === "radio" || (element.type === "checkbox" && element.value !== "on")) {
        control.choices.push([element.value, label]);
        control.label = tidy(element.closest("fieldset")?.querySelector("legend")?.textContent) || (seen ? "" : label);
      } else {
        control.label ||= label;
        for (const option of [...(element.options ?? [])].slice(0, 500)) control.choices.push([option.value, tidy(option.text)]);
      }
    }
    const charset = document.querySelector("form[accept-charset]")?.acceptCharset.split(/[ ,]/)[0];
    // Half an emoji, as a cut label can end in, would make the whole reading unreadable.
    const whole = (_, value) => typeof value === "string" ? value.toWellFormed() : value;
    // A value is not copied out on every action if it is longer than any that a person would compare.
    const fits = ({ loaded, now }) => [...(loaded ?? []), ...now].join("").length <= MAX_VALUE_CHARS;
    for (const control of controls.values()) control.versions = [...control.versions.values()].filter(fits);
    return JSON.stringify({ controls: [...controls], passwords, charset: charset || document.characterSet }, whole);
  };

  const focus = () => document.hasFocus() && liveRoots().some((root) => root.activeElement?.type === "password")
    ? "password" : "other";

  Object.defineProperty(window, Symbol.for("sayso"), { value: { park, rest, read, written, focus } });
})();
