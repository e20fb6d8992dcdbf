from reviewkit.domain.items import Item, Response
from tests.formats.samples import LONG, attempt, batch, file, problems, said


def test_ids_and_answers_stay_as_typed():
    items = batch("id,question,answer,reference\n007,a,N/A,x | y\n7,b,None,[1]\n").items
    assert [(i.id, i.responses[0].text, i.references) for i in items] == [
        ("007", "N/A", ["x | y"]),
        ("7", "None", ["[1]"]),
    ]


def test_metadata_goes_on_the_item_where_its_systems_share_it():
    text = "id,question,system,answer,topic,latency,conversation_id\n1,Q,old,a,tax,9,c\n1,Q,new,b,tax,5,c\n"
    responses = [
        Response("old", "a", metadata={"latency": "9"}),
        Response("new", "b", metadata={"latency": "5"}),
    ]
    assert batch(text).items == [Item("1", "Q", metadata={"topic": "tax"}, group="c", responses=responses)]


def test_without_ids_one_question_is_one_item_in_any_file():
    old, new = "question,model,answer\nWhy?,old,a\n", [{"prompt": "Why? ", "system": "new", "response": "b"}]
    (item,) = batch(old, new).items
    assert [(r.system, r.model) for r in item.responses] == [("old", "old"), ("new", None)]
    assert item.id == batch(old).items[0].id == batch(new).items[0].id


def test_two_answers_from_one_system_are_two_items_in_either_order():
    def ids(rows):
        return {item.responses[0].text: item.id for item in batch("question,answer\n" + rows).items}

    assert len(set(ids("Q,a\nQ,b").values())) == 2
    assert ids("Q,a\nQ,b") == ids("Q,b\nQ,a")


def test_a_question_id_joins_ratings_to_their_text():
    read = batch("question_id,question,answer\nq1,Why?,So\n", "question_id,rater,kind,score\nq1,r1,human,1\n")
    assert read.items[0].id == read.ratings["item_id"][0] == "q1"


def test_clashes_and_gaps_name_their_row_and_column():
    text = "id,question,answer\n1,Q,a\n1,R,a\n1,Q,b\n,S,c\n2,,d\n"
    places = [(p.row, p.column) for p in attempt(text).problems]
    assert places == [(3, "question"), (4, "answer"), (5, "id"), (6, "question")]


def test_lists_in_cells():
    cells = ["""['it\\'s', "b"]""", "['it\\'s'\n 'b']", '["it\'s", {"text": "b"}]']
    for cell in cells:
        (item,) = batch('question,contexts\nQ,"' + cell.replace('"', '""') + '"').items
        assert item.responses == [Response(passages=[{"text": "it's"}, {"text": "b"}])]


def test_a_list_of_messages_gives_earlier_turns_question_and_answer():
    chat = [
        {"role": role, "content": text} for role, text in zip(["user", "assistant"] * 2, "abcd", strict=True)
    ]
    (item,) = batch(file([{"messages": chat}], "chat.jsonl")).items
    assert (item.prompt, item.responses[0].text) == ("c", "d")
    assert item.history == [{"role": "user", "text": "a"}, {"role": "assistant", "text": "b"}]


def test_a_guess_can_be_corrected():
    text = "Frage,Antwort,answer\nWarum?,Darum,x\n"
    read = batch(text, columns={"frage": "question", "Antwort": "answer", "answer": "ignore"})
    assert read.sources[0].columns == {"Frage": "prompt", "Antwort": "answer", "answer": "ignore"}
    assert (read.items[0].responses[0].text, read.items[0].metadata) == ("Darum", {})
    assert "no column “Fraeg”" in problems(text, columns={"Frage": "prompt", "Fraeg": "id"})
    assert "“asking” is not a role" in problems(text, columns={"Frage": "asking"})


def test_ratings_alone_invent_no_items():
    read = batch(LONG + "q1,tone,r1,human,1\n")
    assert (read.items, said(read.ratings, "system")) == ([], [("", 1)])


def test_ratings_take_the_group_of_their_question():
    items = "id,question,answer\n1,Why?,a\n2,why?,b\n3,How?,c\n"
    ratings = LONG + "".join(f"{n},tone,r1,human,1\n" for n in (1, 2, 3))
    first, second, alone = batch(items, ratings).ratings["group"]
    assert first == second != alone == ""


def test_a_rating_must_say_which_of_several_answers_it_is_for():
    items = "id,question,system,answer\n1,Q,old,a\n1,Q,new,b\n"
    assert "several systems" in problems(items, LONG + "1,tone,r1,human,1\n")
    ratings = "id,system,rater,kind,score\n1,old,r1,human,1\n1,{},r1,human,0\n"
    assert "no answer from “newer”" in problems(items, ratings.format("newer"))
    read = batch(items, ratings.format("new")).ratings
    assert (read["subject"].nunique(), read["group"].tolist()) == (2, ["1", "1"])


def test_nq301(shared):
    read = batch(
        *(file((shared / "reference/nq301" / n).read_bytes(), n) for n in ("items.jsonl", "ratings.csv"))
    )
    assert (len(read.items), len(read.ratings), read.ratings["group"].nunique()) == (1490, 6173, 301)
    assert read.items[0].metadata == {"final_human_label": 1}
    assert read.scales["correctness"].kind == "pass_fail"
    assert not read.ratings["adjudicator"].any()


def test_slips_in_system_names_and_ids_saved_as_decimals():
    items = batch("id,question,system\n1.0,Q,RAG \n2.0,R,rag\n3.0,S,rag\n").items
    assert [(item.id, item.responses[0].system) for item in items] == [(id, "rag") for id in "123"]
