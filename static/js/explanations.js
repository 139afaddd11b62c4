// Pointing at an element with data-light lights all those of the same name in its [data-lights]
// group, with the one that it names as its partner and those that name it as theirs.

function light(group, target) {
  const { light: name, partner } = target?.closest("[data-light]")?.dataset ?? {};
  group.classList.toggle("lighting", Boolean(name));
  for (const element of group.querySelectorAll("[data-light]")) {
    const { light: its, partner: itsPartner } = element.dataset;
    const lit = Boolean(name) && (its === name || its === partner || itsPartner === name);
    element.classList.toggle("lit", lit);
  }
}

function reveal(group, target) {
  const row = group.querySelector("tr.lit");
  const list = row?.closest(".table-wrap");
  if (!row || list.contains(target)) return;
  const offset = row.getBoundingClientRect().top - list.getBoundingClientRect().top;
  list.scrollBy({ top: offset - list.clientHeight / 2 });
}

for (const group of document.querySelectorAll("[data-lights]")) {
  for (const type of ["pointerover", "focusin", "click"]) {
    group.addEventListener(type, ({ target }) => {
      light(group, target);
      reveal(group, target);
    });
  }
  for (const type of ["pointerleave", "focusout"]) {
    group.addEventListener(type, () => light(group, null));
  }
}
