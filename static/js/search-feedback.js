// Good and bad marks. They are collected here, and take effect when the search form is sent.

const form = document.getElementById("search");
const fields = document.getElementById("marks");
const bar = document.getElementById("refine");
const buttons = document.querySelectorAll("[data-mark]");

const applied = [...fields.children].map((field) => [field.value, field.name]);
// Marks that are not yet applied follow the user from page to page of one search.
const draftKey = JSON.stringify([location.pathname, form.elements[0].value, applied]);
let marks = new Map(JSON.parse(sessionStorage.getItem(draftKey)) ?? applied);

function field([image, mark]) {
  return Object.assign(document.createElement("input"), { type: "hidden", name: mark, value: image });
}

function show() {
  for (const button of buttons) {
    button.ariaPressed = marks.get(button.dataset.image) === button.dataset.mark;
  }
  fields.replaceChildren(...[...marks].map(field));

  const good = [...marks.values()].filter((mark) => mark === "good").length;
  const limit = marks.size >= form.dataset.mostMarks ? ", which is the most" : "";
  bar.firstElementChild.textContent = `${good} good, ${marks.size - good} bad${limit}`;
  bar.hidden = marks.size === applied.length && applied.every(([id, mark]) => marks.get(id) === mark);
}

function toggle({ image, mark }) {
  if (marks.get(image) === mark) marks.delete(image);
  else if (marks.has(image) || marks.size < form.dataset.mostMarks) marks.set(image, mark);
  sessionStorage.setItem(draftKey, JSON.stringify([...marks]));
  show();
}

for (const button of buttons) button.addEventListener("click", () => toggle(button.dataset));

bar.querySelector("[data-undoes-marks]").addEventListener("click", () => {
  marks = new Map(applied);
  sessionStorage.removeItem(draftKey);
  show();
});

form.addEventListener("submit", () => sessionStorage.removeItem(draftKey));
show();
