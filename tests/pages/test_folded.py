"""What a page draws only once its expander is opened."""

import pytest

from reviewkit import demo
from tests.pages.widgets import unfold


@pytest.mark.parametrize(
    ("page", "selection", "key"),
    [("pairwise", {}, "statistics"), ("retrieval", {"view": "Cut-off"}, "cut-offs")],
)
def test_its_tables_appear(ctx, open_page, page, selection, key):
    demo.load(ctx)
    app = open_page(page, dataset=demo.DATASET, **selection)
    before = len(app.dataframe)
    assert len(unfold(app, key).dataframe) > before and not app.exception
