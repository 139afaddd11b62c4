// Loaded before the page is drawn, so that the chosen theme never flashes in late.
{
  const root = document.documentElement;
  const systemTheme = () => (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");

  if (localStorage.theme) root.dataset.theme = localStorage.theme;

  document.addEventListener("click", (event) => {
    if (!event.target.closest("[data-theme-switch]")) return;
    const theme = (root.dataset.theme ?? systemTheme()) === "dark" ? "light" : "dark";
    if (theme === systemTheme()) {
      // Back to following the system, which may change at dusk.
      delete root.dataset.theme;
      delete localStorage.theme;
    } else {
      root.dataset.theme = localStorage.theme = theme;
    }
  });
}
