import asyncio

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from reviewkit.ui import pacing

FINISHED = {"bytes": ForwardMsg(script_finished="FINISHED_FRAGMENT_RUN_SUCCESSFULLY").SerializeToString()}


def request(**value):
    message = BackMsg(rerun_script={"fragment_id": "card"})
    message.rerun_script.widget_states.widgets.add(id="widget", **value)
    return {"bytes": message.SerializeToString()}


def test_a_waiting_tab_sends_only_its_newest_values_but_every_click(monkeypatch):
    monkeypatch.setattr(pacing, "AT_ONCE", 1)
    monkeypatch.setattr(pacing, "LONGEST_TURN_SECONDS", 60)
    sent = [request(int_value=1), request(int_value=2), request(trigger_value=True), request(int_value=3)]
    arrived = {"first": [], "second": []}

    async def scenario():
        finish = asyncio.Event()

        async def app(scope, receive, send):
            for _ in range(scope["expects"]):
                arrived[scope["tab"]].append(await receive())
            await finish.wait()
            await send(FINISHED)

        def open_tab(name, messages, expects):
            inbox = asyncio.Queue()
            for message in messages:
                inbox.put_nowait(message)
            scope = {"type": "websocket", "tab": name, "expects": expects}
            return paced(scope, inbox.get, asyncio.Queue().put)

        paced = pacing.pace(app)
        tabs = asyncio.gather(open_tab("first", sent[:1], 1), open_tab("second", sent, 2))
        for _ in range(50):
            await asyncio.sleep(0)
        assert arrived == {"first": sent[:1], "second": []}
        finish.set()
        await asyncio.wait_for(tabs, 10)

    asyncio.run(scenario())
    assert arrived["second"] == sent[2:]
