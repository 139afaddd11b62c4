const dialog = document.getElementById("upload");

document.body.addEventListener("run-added", () => {
  dialog.querySelector("form").reset();
  document.getElementById("upload-refusal").replaceChildren();
  dialog.close();
});

// Whoever changes a method's parameters means to run it.
document.getElementById("design").addEventListener("input", (event) => {
  const offer = event.target.closest(".offer:has(details)");
  if (offer && event.target.name !== "method") offer.querySelector("[name=method]").checked = true;
});

// A double click launches once.
let launching = false;
addEventListener("pageshow", () => (launching = false));
for (const form of document.querySelectorAll("main > form")) {
  form.addEventListener("submit", (event) => {
    if (launching) event.preventDefault();
    launching = true;
  });
}
