// What is typed and not sent, by page and box. The tab keeps it through a reload; signing out clears it.

const key = (box) => `${location.pathname} ${box}`;

export const drafts = {
  get: (box) => attempt(() => sessionStorage.getItem(key(box))) ?? "",
  set: (box, value) => attempt(() => (value ? sessionStorage.setItem(key(box), value) : sessionStorage.removeItem(key(box)))),
};

// Storage can be full or switched off, and the page must work without it.
function attempt(work) {
  try {
    return work();
  } catch {
    return undefined;
  }
}
