import pytest

from tests.viewer.browser import CHROMIUM, Viewer, chromium


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("needs chromium on PATH")
    with chromium() as launched:
        yield launched


@pytest.fixture
def new_viewer(browser):
    """Opens windows. Afterwards their consoles must hold no error that the test has not taken from `errors`."""
    viewers = []

    def new(width=780, height=520, **options):
        context = browser.new_context(viewport={"width": width, "height": height}, **options)
        viewers.append(Viewer(context.new_page()))
        return viewers[-1]

    yield new
    for viewer in viewers:
        viewer.page.context.close()
    assert [error for viewer in viewers for error in viewer.errors] == []


@pytest.fixture
def viewer(new_viewer):
    return new_viewer()


@pytest.fixture
def calm(new_viewer):
    """A viewer that prefers reduced motion, and so arrives at once."""
    return new_viewer(reduced_motion="reduce")
