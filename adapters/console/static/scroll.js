// Decides what is in view while the thread grows. The scroller counts from its end: 0 is the newest line.

const scroller = document.getElementById("scroller");
const entries = document.getElementById("entries");

let card; // waits for a decision, and is held in view until the reader scrolls or writes
let placed = 0;

export function showEnd() {
  card = undefined;
  placed = scroller.scrollTop = 0;
}

// What follows a card pushes it up, and its buttons must not be on the screen without what they approve.
function showCard() {
  card &&= document.getElementById(card.id);
  if (!card) return;
  if (!card.querySelector(".decision .primary")) return showEnd();
  scroller.scrollTop = 0;
  const above = scroller.getBoundingClientRect().top + 8 - card.getBoundingClientRect().top;
  if (above > 0) scroller.scrollTop = -above;
  placed = scroller.scrollTop;
}

// Runs `draw`, which adds or replaces entries and returns the new ones.
export function keepPlace(draw) {
  const { scrollTop, scrollHeight } = scroller;
  if (Math.abs(scrollTop - placed) > 2) card = undefined;
  const added = draw();
  if (card || scrollTop >= -8) {
    for (const entry of added) {
      if (entry.querySelector(".decision .primary")) card = entry;
      else if (entry.matches(".message")) showEnd();
    }
    showCard();
  } else {
    // A reader who has scrolled up keeps their place.
    scroller.scrollTop = scrollTop - (scroller.scrollHeight - scrollHeight);
  }
}

scroller.onscroll = () => {
  if (Math.abs(scroller.scrollTop - placed) > 2) card = undefined;
};

// A picture takes its room only once it has loaded, and a phone's keyboard takes some too.
const resized = new ResizeObserver(showCard);
resized.observe(entries);
resized.observe(scroller);

// A link to an entry leads to it, and otherwise the page opens as if its entries had just arrived.
const linked = () => entries.querySelector(":target");
addEventListener("hashchange", () => (card = undefined));
if (linked()) linked().scrollIntoView();
else keepPlace(() => entries.children);
