"""Checking a page's accessibility with axe."""

from axe_playwright_python.sync_playwright import Axe

# To preload imported stylesheets, axe writes them into the page, which the CSP refuses.
_OPTIONS = {"preload": False, "resultTypes": ["violations"]}
# The whole result would take long to pass out of the browser.
_RUN = """async options => Object.fromEntries((await axe.run(options)).violations.map(
    rule => [rule.id, rule.nodes.map(node => node.html)]
))"""


def violations(page):
    """What axe finds on the page as it stands: by rule, the markup at fault."""
    if not page.evaluate("Boolean(window.axe?.run)"):
        page.evaluate(Axe().axe_script)
    return page.evaluate(_RUN, _OPTIONS)


def violations_everywhere(page):
    """The same on a light desktop and on a dark phone. It leaves the page on the desktop."""
    found = {}
    # A test can find what it waits for before the stylesheets have arrived.
    page.wait_for_load_state()
    for scheme, width in [("dark", 390), ("light", 1280)]:
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 800})
        # This has the browser draw a frame, so that axe never sees half of the old colours.
        page.screenshot(clip={"x": 0, "y": 0, "width": 1, "height": 1}, caret="initial")
        found |= {(scheme, rule): nodes for rule, nodes in violations(page).items()}
    return found
