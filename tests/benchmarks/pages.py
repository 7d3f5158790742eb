"""Time until a grading page is usable, in Chromium with a real HTTP cache."""

import os
import shutil
import tempfile
from contextlib import suppress

from playwright.sync_api import Error, sync_playwright

from tests.benchmarks.agent_runs import make_run
from tests.benchmarks.measuring import median

_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
_PAINTED = "() => new Promise(done => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"
_SCRIPT_BYTES = """() => performance.getEntriesByType('resource')
  .filter(r => new URL(r.name).pathname.endsWith('.js')).reduce((sum, r) => sum + r.decodedBodySize, 0)"""


def measure_pages(product, repeats):
    figures = {}
    with sync_playwright() as playwright:
        for steps in (60, 2000):
            batch = product.new_batch(f"one-run-of-{steps}")
            product.upload(batch, [make_run(0, steps)])()
            address, times = product.url + product.grading_page(batch), {"cold": [], "warm": []}
            for _ in range(repeats):
                with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
                    page = _new_page(playwright, product, profile)
                    for samples in times.values():
                        page.goto("about:blank")
                        page.goto(address, wait_until="commit")
                        page.wait_for_function(product.usable, polling=20)
                        samples.append(page.evaluate(_PAINTED))
                        figures["script_kb"] = page.evaluate(_SCRIPT_BYTES) / 1000
                        page.wait_for_timeout(500)
                    page.context.close()
            figures |= {f"page_{steps}_{cache}_ms": median(samples) for cache, samples in times.items()}
    return figures


def _new_page(playwright, product, profile):
    """Signed in, with an empty cache. Playwright's own routing turns the cache off, so DevTools does the blocking."""
    context = playwright.chromium.launch_persistent_context(
        profile,
        executable_path=os.environ.get("CHROMIUM") or shutil.which("chromium"),
        args=_FLAGS,
        viewport={"width": 1440, "height": 900},
        service_workers="block",
        bypass_csp=True,  # Playwright polls by evaluating a string, which our policy forbids.
    )
    context.add_cookies([{"name": k, "value": v, "url": product.url} for k, v in product.owner.cookies.items()])
    context.add_init_script("performance.setResourceTimingBufferSize(5000)")
    page = context.new_page()
    page.set_default_timeout(180_000)
    devtools = context.new_cdp_session(page)

    def refuse(event):
        with suppress(Error):  # The page may have moved on.
            devtools.send("Fetch.failRequest", {"requestId": event["requestId"], "errorReason": "Aborted"})

    devtools.on("Fetch.requestPaused", refuse)
    devtools.send("Fetch.enable", {"patterns": [{"urlPattern": "*/heidi-tips*"}, {"urlPattern": "https://*"}]})
    return page
