// The run list: filters apply as they change and stay in the address, and one box ticks a whole page.
"use strict";

(() => {
  const filters = document.getElementById("filters");
  if (!filters) return;
  document.getElementById("apply").className = "visually-hidden";
  document.getElementById("apply").tabIndex = -1;

  filters.addEventListener("htmx:configRequest", ({ detail }) => {
    for (const [name, value] of [...detail.formData]) if (!value) detail.formData.delete(name);
  });
  filters.addEventListener("htmx:afterRequest", ({ detail }) => {
    if (detail.successful) history.replaceState(null, "", detail.xhr.responseURL);
  });

  document.addEventListener("change", ({ target }) => {
    if (target.id !== "tick-all") return;
    for (const box of target.form.querySelectorAll("[name=run]")) box.checked = target.checked;
  });

  reviewapp.onKeys({ "/": () => filters.elements.q.focus() });
})();
