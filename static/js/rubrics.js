// The rubric editor: warn before leaving a form with unsaved text.
"use strict";

{
  const mark = (event, state) => event.target.closest("[data-unsaved]")?.setAttribute("data-unsaved", state);
  document.addEventListener("input", (event) => mark(event, "yes"));
  // An earlier "Saved" must not stand above a refusal.
  document.addEventListener("htmx:beforeSwap", (event) => {
    if (event.target.id === "editor") document.getElementById("messages").replaceChildren();
  });
  document.addEventListener("htmx:beforeOnLoad", (event) => event.detail.xhr.getResponseHeader("HX-Redirect") && mark(event, "no"));
  // Removing or discarding has asked already.
  document.addEventListener("submit", (event) => {
    if (event.target.closest("dialog")) document.querySelector("[data-unsaved]").dataset.unsaved = "no";
  });
  addEventListener("beforeunload", (event) => document.querySelector('[data-unsaved="yes"]') && event.preventDefault());
}
