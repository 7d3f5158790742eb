// A practice form is posted as a whole and has no draft, so leaving it with answers asks first.
"use strict";

(() => {
  const form = document.getElementById("practice");
  let unsent = Boolean(document.getElementById("refusal"));
  if (form.dataset.gaps) reviewapp.form.showGaps(JSON.parse(form.dataset.gaps));
  for (const type of ["change", "input"]) form.addEventListener(type, () => (unsent = true));
  form.addEventListener("submit", () => (unsent = false));
  addEventListener("beforeunload", (event) => unsent && event.preventDefault());
})();
