// Find in the whole run. The server searches; this jumps to each hit and highlights it.
"use strict";

(() => {
  const form = document.getElementById("find");
  const input = form.elements.q;
  const list = document.getElementById("hits");
  let query = "";
  let index = -1;

  // Ranges over the element's text, which may cross the spans of syntax and terminal colour.
  function rangesIn(element) {
    const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
    const nodes = [];
    let text = "";
    while (walker.nextNode()) {
      nodes.push([walker.currentNode, text.length]);
      text += walker.currentNode.data;
    }
    const pointAt = (offset) => {
      const [node, start] = nodes.findLast(([, start]) => start <= offset);
      return [node, offset - start];
    };
    const pattern = new RegExp(query.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "gi");
    return [...text.matchAll(pattern)].slice(0, 300).map((match) => {
      const range = new Range();
      range.setStart(...pointAt(match.index));
      range.setEnd(...pointAt(match.index + match[0].length));
      return range;
    });
  }

  async function visit(number) {
    const hits = [...list.querySelectorAll("[data-hit]")];
    if (!hits.length) return;
    index = (number + hits.length) % hits.length;
    hits.forEach((hit, n) => hit.setAttribute("aria-current", n === index));
    hits[index].scrollIntoView({ block: "nearest" });
    const element = await reviewapp.evidence.go(hits[index].dataset.hit, query);
    const ranges = element ? rangesIn(element) : [];
    CSS.highlights?.set("found", new Highlight(...ranges));
    const shown = ranges.find((range) => range.getClientRects().length);
    if (!shown) return;
    const pane = element.closest(".pane");
    pane.scrollBy(0, shown.getBoundingClientRect().top - pane.getBoundingClientRect().top - pane.clientHeight / 3);
  }

  function end() {
    list.hidden = true;
    list.replaceChildren();
    CSS.highlights?.delete("found");
  }

  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    query = input.value;
    if (!query.trim()) return end();
    await reviewapp.evidence.load(`search/?q=${encodeURIComponent(query)}`, list);
    list.hidden = false;
    await visit(0);
    if (list.querySelector("[data-hit]")) input.blur();
  });

  input.addEventListener("keydown", (event) => event.key === "Escape" && input.blur());
  list.addEventListener("click", (event) => {
    const hit = event.target.closest("[data-hit]");
    if (hit) visit([...list.querySelectorAll("[data-hit]")].indexOf(hit));
    else if (event.target.closest("[data-end-search]")) end();
  });

  reviewapp.onKeys({
    "/": () => (input.focus(), input.select()),
    ".": () => visit(index + 1),
    ",": () => visit(index - 1),
    Escape: end,
  });
})();
