from reviewkit.domain.templates import AGENT
from reviewkit.formats.batch import File
from reviewkit.formats.read import read
from reviewkit.services.agents import traces
from tests.factories import current, jsonl, make_rubric
from tests.fakes.agentcore import agentcore_fixture, turn_spans  # noqa: F401
from tests.pages.widgets import named, press


def test_an_evaluator_is_written_created_and_used(ctx, open_page, agentcore):
    spans = File("spans.jsonl", jsonl(turn_spans("chat", 1, "Refund it.", ["check", "refund"])).encode())
    dataset_id = traces.store(ctx, read([spans]), "agent").dataset_id
    make_rubric(ctx, *AGENT)
    app = open_page("agents", view="Evaluators", agent_criterion="Rubric: Tool selection")
    named(app.text_area, "Instructions").set_value("Rate {assistant_turn}.").run()
    assert "Write" in app.error[0].value and not agentcore.control.calls
    named(app.text_area, "Instructions").set_value("Rate {tool_turn}.")
    named(app.text_input, "Model").set_value("judge")
    press(app, "Connect to AgentCore")
    press(app, "Create in AgentCore")
    named(app.selectbox, "Change an evaluator").select("Tool_selection").run()
    named(app.text_input, "Its model").set_value("better")
    press(app, "Save the change")
    assert "better" in str(agentcore.control.evaluators)

    app.query_params["view"] = "Score"
    press(app.run(), "Score")
    assert current(ctx, dataset_id, "Tool selection")["value"].tolist() == [1, 1]
    assert named(app.button, "Score").disabled


def test_batches_and_an_online_configuration_start_from_their_forms(open_page, agentcore):
    def fill(view):
        press(app := open_page("agents", view=view), "Connect to AgentCore")
        named(app.text_input, "The agent’s service name").set_value("shop.DEFAULT")
        named(app.text_input, "Log groups").set_value("/aws/shop, aws/spans")
        app.multiselect[0].select("Builtin.Helpfulness")
        return app

    press(app := fill("Batches"), "Start both")
    agentcore.finish((0.8, 50, 0), (0.7, 40, 9))
    press(app, "Refresh")
    assert app.dataframe[0].value["Difference"].tolist() == [-0.1] and "no interval" in app.info[0].value
    app = fill("Online")
    named(app.text_input, "Execution role ARN").set_value("arn:aws:iam::123456789012:role/evaluate")
    press(app, "Create the configuration")
    [made] = agentcore.control.online.values()
    assert made["dataSourceConfig"]["cloudWatchLogs"]["logGroupNames"] == ["/aws/shop", "aws/spans"]

    press(app, "Turn off")
    assert made["executionStatus"] == "DISABLED" and "live is off" in app.success[0].value
    press(app, "Turn on")
    assert made["executionStatus"] == "ENABLED"
    made["executionStatus"] = "DISABLED"  # by a colleague
    press(app, "Turn off")
    assert made["executionStatus"] == "DISABLED"
