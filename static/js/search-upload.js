// A query file that is chosen, dropped or pasted anywhere on the page is sent at once.

const form = document.getElementById("query-upload");
const cover = document.getElementById("drop-cover");

function send(files) {
  if (!files.length) return;
  const first = new DataTransfer();
  first.items.add(files[0]);
  form.elements.file.files = first.files;
  cover.textContent = "Searching…";
  cover.hidden = false;
  form.submit();
}

const carriesFiles = (event) => event.dataTransfer.types.includes("Files");

if (form) {
  const invitation = cover.textContent;

  for (const button of document.querySelectorAll("[data-chooses-query]")) {
    button.addEventListener("click", () => form.elements.file.click());
  }
  form.elements.file.addEventListener("change", (event) => send(event.target.files));
  document.addEventListener("paste", (event) => send(event.clipboardData.files));

  document.addEventListener("dragover", (event) => {
    if (!carriesFiles(event)) return;
    event.preventDefault();
    cover.hidden = false;
  });
  cover.addEventListener("dragleave", () => (cover.hidden = true));
  document.addEventListener("drop", (event) => {
    if (!carriesFiles(event)) return;
    event.preventDefault();
    cover.hidden = true;
    send(event.dataTransfer.files);
  });

  // Going back restores the page as it was left.
  addEventListener("pageshow", () => {
    form.reset();
    cover.textContent = invitation;
    cover.hidden = true;
  });
}
