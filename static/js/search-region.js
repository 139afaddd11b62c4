// The rectangle on the query picture. Its edges are shares of the picture's width and height.

const STEP = 0.025;
const SMALLEST = 0.025;
const CENTRE = { left: 0.25, top: 0.25, right: 0.75, bottom: 0.75 };
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const form = document.getElementById("search");
const picture = document.getElementById("query-picture");
const box = document.getElementById("region");
const selectButton = document.getElementById("select-region");
const searchButton = document.getElementById("search-region");

const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

function parse(text) {
  const [left, top, right, bottom] = (text ?? "").split(",").map(Number);
  return text ? { left, top, right, bottom } : null;
}

const searched = parse(new URLSearchParams(location.search).get("region"));
let region;

function show(next) {
  region = next;
  box.hidden = !region;
  searchButton.hidden = region === searched;
  const edges = Object.entries(region ?? {}).map(([edge, at]) => [edge, Number(at.toFixed(4))]);
  for (const [edge, at] of edges) box.style.setProperty(`--${edge}`, at);
  form.elements.region.value = edges.map(([, at]) => at).join(",");
}

function moved({ left, top, right, bottom }, across, down) {
  const x = clamp(across, -left, 1 - right);
  const y = clamp(down, -top, 1 - bottom);
  return { left: left + x, top: top + y, right: right + x, bottom: bottom + y };
}

function resized({ left, top, right, bottom }, across, down) {
  return {
    left,
    top,
    right: clamp(right + across, left + SMALLEST, 1),
    bottom: clamp(bottom + down, top + SMALLEST, 1),
  };
}

function between(a, b) {
  const [left, right] = [Math.min(a.x, b.x), Math.max(a.x, b.x)];
  const [top, bottom] = [Math.min(a.y, b.y), Math.max(a.y, b.y)];
  return { left, top, right, bottom };
}

function pointOf(event) {
  const { left, top, width, height } = picture.getBoundingClientRect();
  return {
    x: clamp((event.clientX - left) / width, 0, 1),
    y: clamp((event.clientY - top) / height, 0, 1),
  };
}

let drag = null;

picture.addEventListener("pointerdown", (event) => {
  if (event.button !== 0) return;
  drag = { from: pointOf(event), before: region, moves: event.target === box };
  picture.setPointerCapture(event.pointerId);
});

picture.addEventListener("pointermove", (event) => {
  if (!drag) return;
  const { from, before, moves } = drag;
  const to = pointOf(event);
  show(moves ? moved(before, to.x - from.x, to.y - from.y) : between(from, to));
});

picture.addEventListener("pointerup", () => {
  if (!drag) return;
  const drawn = region !== drag.before;
  if (drawn && Math.min(region.right - region.left, region.bottom - region.top) >= SMALLEST / 2) {
    form.requestSubmit();
  } else {
    show(drag.before);
  }
  drag = null;
});

// A finger that scrolls the page draws nothing.
picture.addEventListener("pointercancel", () => {
  if (drag) show(drag.before);
  drag = null;
});

selectButton.addEventListener("click", () => {
  show(region ?? CENTRE);
  box.focus();
});

box.addEventListener("keydown", (event) => {
  if (event.key in ARROWS) {
    event.preventDefault();
    const [across, down] = ARROWS[event.key];
    show((event.shiftKey ? resized : moved)(region, across * STEP, down * STEP));
  } else if (event.key === "Enter") {
    form.requestSubmit();
  } else if (event.key === "Escape") {
    show(searched);
    selectButton.focus();
  }
});

show(searched);
addEventListener("pageshow", (event) => event.persisted && show(searched));

// Fields that say nothing stay out of the address.
form.addEventListener("formdata", ({ formData }) => {
  for (const [name, value] of [...formData]) if (!value) formData.delete(name);
});
