// Airflow shows this page in a frame, which takes its theme from Airflow and may not navigate it.
if (frameElement) {
  const outer = parent.document.documentElement;
  const follow = () => (document.documentElement.style.colorScheme = outer.classList.contains("dark") ? "dark" : "light");
  new MutationObserver(follow).observe(outer, { attributeFilter: ["class"] });
  follow();
  addEventListener("click", (event) => {
    const link = event.target.closest("a[target=_top]");
    if (!link) return;
    event.preventDefault();
    parent.history.pushState(null, "", link.href);
    parent.dispatchEvent(new PopStateEvent("popstate"));
  });
}
