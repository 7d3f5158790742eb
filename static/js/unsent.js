// A form that is posted as a whole keeps its input in this tab, so that a reload, an outage or an expired sign-in loses none.
// data-unsent names what is being answered, and changes once the server has taken the answer.
"use strict";

(() => {
  const form = document.querySelector("form[data-unsent]");
  if (!form) return;
  const fields = reviewapp.answersIn(form);
  const entry = form.dataset.unsent;
  let unsent = false;

  function keep() {
    unsent = true;
    reviewapp.remember(entry, JSON.stringify(fields.read()), "sessionStorage");
  }

  function discard() {
    unsent = false;
    reviewapp.remember(entry, null, "sessionStorage");
  }

  for (const type of ["change", "input"]) form.addEventListener(type, keep);
  form.addEventListener("submit", () => (unsent = false));
  form.querySelector("[data-discard]")?.addEventListener("click", discard);
  addEventListener("beforeunload", (event) => unsent && event.preventDefault());

  // A refusal's page already holds what was typed.
  if (form.querySelector(":scope > .notice.error")) keep();
  else if (fields.restore(Object.entries(JSON.parse(reviewapp.recall(entry, "sessionStorage") ?? "{}")))) {
    form.querySelector("[data-restored]").hidden = false;
    for (const choice of form.querySelectorAll("details :checked:not([checked])")) choice.closest("details").open = true;
    reviewapp.form?.start();
    document.addEventListener("DOMContentLoaded", () => form.dispatchEvent(new Event("change")));
  }
  if (form.dataset.gaps) reviewapp.form.showGaps(JSON.parse(form.dataset.gaps));
})();
