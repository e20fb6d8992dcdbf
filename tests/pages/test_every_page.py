import pytest

from reviewkit import demo
from reviewkit.ui.navigation import FOLDER, SCREENS


@pytest.mark.parametrize("loaded", [False, True], ids=["empty", "demo"])
def test_every_view_of_every_page_renders(ctx, open_page, loaded):
    if loaded:
        demo.load(ctx)
    for name in (path.stem for path in FOLDER.glob("*.py")):
        assert name in SCREENS
        app = open_page(name)
        switches = [each for each in app.segmented_control if each.key == "choose-view"]
        for view in [None, *(switches[0].options[1:] if switches else ())]:
            app = open_page(name, view=view) if view else app
            assert not app.error, (name, view, app.error[0].value)
