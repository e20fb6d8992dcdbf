"""The names that people and tools give to the columns of each role."""

from reviewkit.formats.cells import squash

# Within a role, the earlier name wins.
NAMES = {
    "id": "item_id id example_id sample_id case_id test_id test_case_id record_id row_id pair_id uid uuid "
    "task_id trace_id answer_id response_id item",
    "prompt": "prompt question user_input input query instruction user_query user_question user_prompt "
    "question_text prompt_text user_message request messages conversation",
    "answer": "answer response actual_output output generated_answer model_answer model_response "
    "model_output llm_answer llm_response llm_output ai_answer ai_response bot_answer bot_response "
    "assistant_response answer_text response_text completion generation prediction reply summary",
    "system": "system system_name system_id pipeline variant",
    "model": "model model_name model_id model_identifier",
    "passages": "passages retrieved_contexts retrieval_context retrieved_passages retrieved_context "
    "contexts context retrieved_documents documents chunks passage sources",
    "citations": "citations",
    "tool_calls": "tool_calls tools_called",
    "references": "references reference reference_answer reference_answers reference_response ground_truth "
    "ground_truths expected_output expected_answer expected_response gold_answer ideal_answer correct_answer",
    "reference_contexts": "reference_contexts reference_context reference_passages gold_passages",
    "history": "history chat_history conversation_history earlier_turns previous_turns",
    "group": "group group_id group_key conversation_id thread_id session_id question_id query_id qid cluster",
    "metadata": "metadata",
    "metric": "metric criterion criteria metric_name criterion_name dimension aspect",
    "rater": "rater rater_id rater_name annotator annotator_id annotator_name reviewer reviewer_id "
    "reviewer_name evaluator grader labeler labeller rated_by expert judge judge_name judge_model",
    "kind": "kind rater_kind rater_type reviewer_type annotator_type evaluator_type type source role",
    "score": "score rating value grade label verdict judgement judgment result",
    "note": "note notes comment comments rationale reasoning explanation justification feedback reason",
    "answer_a": "response_a answer_a output_a completion_a response_1 answer_1 output_1",
    "answer_b": "response_b answer_b output_b completion_b response_2 answer_2 output_2",
    "system_a": "system_a model_a system_1 model_1",
    "system_b": "system_b model_b system_2 model_2",
    "history_a": "history_a",
    "history_b": "history_b",
    "winner": "winner preference preferred better choice",
    "order": "order order_shown presentation_order",
    "outcome": "outcome",
    "adjudicator": "adjudicator",
    "stratum": "stratum",
    "inclusion_probability": "inclusion_probability",
    "scale": "reviewkit_scale",
    "response_metadata": "response_metadata",
    "retrieve_only": "retrieve_only",
}
RANKED = {
    squash(name): (role, rank) for role, names in NAMES.items() for rank, name in enumerate(names.split())
}
