from reviewkit import demo
from tests.fakes import knowledge_base
from tests.fakes.knowledge_base import ID, make_questions

base = knowledge_base.base


def finding(app):
    assert not app.exception and not app.error
    return next(each.proto.body for each in app.get("html") if 'class="finding"' in each.proto.body)


def labelled(widgets, label):
    return next(each for each in widgets if each.label == label)


def test_the_demo_opens_with_findings_and_the_url_holds_the_choices(ctx, open_page):
    demo.load(ctx)
    chosen = {"dataset": demo.DATASET, "retriever": "hybrid-rerank", "baseline": "keyword-search"}
    app = open_page("retrieval", **chosen)
    assert "In its top 3" in finding(app) and "Against keyword-search" in finding(app)
    app.number_input(key="number-k").set_value(1).run()
    assert "In its top 1," in finding(app)
    assert "A cut-off of 0.7 gives" in finding(open_page("retrieval", **chosen, view="Cut-off", cutoff="0.7"))
    assert "break their request" in finding(open_page("retrieval", **chosen, view="Filters"))
    assert "The cheapest setting" in finding(open_page("retrieval", **chosen, view="Speed and cost"))
    assert "No setting" in finding(open_page("retrieval", **chosen, view="Speed and cost", p95="50"))


def test_calls_are_counted_before_any_is_made(ctx, open_page, base):
    make_questions(ctx, 12)
    app = open_page("retrieval", view="Fill from Bedrock")
    labelled(app.text_input, "Knowledge base id").set_value(ID)
    labelled(app.text_input, "Filter").set_value("{tenant").run()
    assert "not valid JSON" in app.error[0].value and not app.button
    labelled(app.text_input, "Filter").set_value("").run()
    assert "12 calls" in app.info[0].value and not base.calls
    labelled(app.button, "Fill the dataset").click().run()
    assert "finds 100% of the relevant documents" in finding(open_page("retrieval"))

    app = open_page("retrieval", view="Speed and cost")
    labelled(app.text_input, "Knowledge base id").set_value(ID)
    labelled(app.number_input, "Timed calls for each setting").set_value(20).run()
    assert "24 Retrieve calls" in app.info[0].value and len(base.calls) == 12
    labelled(app.button, "Start the test").click().run()
    assert "Of 20 calls, 0 were throttled" in finding(open_page("retrieval", view="Speed and cost"))
