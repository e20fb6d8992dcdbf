"""Each bias as a plain sentence with its remedy."""

from reviewkit.domain.bias import Bias, Finding, Lean, Length, Noise, Padding, SelfPreference, Status, Topic
from reviewkit.domain.figures import Figure
from reviewkit.domain.pairwise import JudgePairwise

TOPICS: dict[Topic, str] = {
    "position": "Position",
    "length": "Length",
    "padding": "Padding probe",
    "self_preference": "Self-preference",
    "noise": "Repeat noise",
}
STATUSES: dict[Status, str] = {
    "found": "Found",
    "warning": "Warning",
    "not_found": "No sign",
    "unchecked": "Unchecked",
}
MAX_FLIPS = 0.05
_DOUBLING = 0.6931
_AGAINST_LENGTH = (
    "Say in the prompt that words which add nothing earn nothing, and give it an example of a short answer "
    "that the experts preferred. Until then, distrust any lead of the wordier system."
)
_OTHER_FAMILY = (
    "Use a judge from a family that wrote none of the answers, or have experts decide between these systems."
)


def findings(bias: Bias, pairs: JudgePairwise | None = None) -> list[Finding]:
    """`pairs` is given for a judge of pairs, which can also be swayed by their order."""
    return [
        *([position_finding(pairs)] if pairs else []),
        length_finding(bias.length),
        _padding(bias.padding, pairs is not None),
        self_preference_finding(bias.self_preference),
        _noise(bias.noise),
    ]


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def direction(figure: Figure, neutral: float = 0) -> int:
    """+1 or -1 where the whole interval lies to one side, otherwise 0."""
    if figure.low is None or figure.high is None:
        return 0
    return (figure.low > neutral) - (figure.high < neutral)


def position_finding(result: JudgePairwise) -> Finding:
    if result.position_p is None:
        sentence = "It is unchecked for position, as no pair has its verdict in both orders."
        return Finding("position", "unchecked", sentence, "Judge each pair again with the answers swapped.")
    same = (
        f"It gave the same verdict in both orders on {result.consistency.text('.0%')} of "
        f"{count(result.both_orders, 'pair')}."
    )
    first, second, slot = result.first_both, result.second_both, result.first_slot_rate
    p = "p < 0.001" if result.position_p < 0.001 else f"p = {result.position_p:.2g}"
    split = f"the first answer won both times in {count(first, 'pair')}, and the second in {second:,} ({p})"
    # The exact test takes pairs to be independent and of equal weight, and is blind to a win that turns
    # into a tie. The two intervals make up for that.
    effect = result.position_effect
    way = direction(effect) if effect.low is not None else first - second
    if not (way and result.position_p < 0.05):
        way = direction(slot, 0.5)
        split = f"{slot.text('.0%')} of its wins went to the first answer" if way else split
    if way:
        return Finding(
            "position",
            "found",
            f"{same} It favours the answer shown {'first' if way > 0 else 'second'}: {split}.",
            "Never use it in one order only. Changed verdicts count as ties here; for fewer of them, have it "
            "assess each answer before comparing, or use a stronger model.",
        )
    if not first + second:
        return Finding("position", "not_found", same)
    return Finding("position", "not_found", f"{same} Its flips show no clear favour for a position: {split}.")


def length_finding(length: Length) -> Finding:
    if length.lean:
        return _length_of_pairs(length.lean, length.coefficient)
    slope = length.coefficient
    if slope.value is None or slope.low is None or slope.high is None:
        return _unchecked("length", slope)
    doubling = Figure(slope.value * _DOUBLING, slope.low * _DOUBLING, slope.high * _DOUBLING)
    effect = (
        f"among {count(slope.n or 0, 'answer')}, at the same expert rating, twice the length earns "
        f"{doubling.text('.2f')} points"
    )
    return _length_verdict(direction(slope), effect)


def _length_of_pairs(lean: Lean, coefficient: Figure) -> Finding:
    if lean.judge.value is not None and lean.excess.value is None:
        sentence = (
            f"It picks the longer answer {lean.judge.text('.0%')} of the time, but that may be the better "
            "one."
        )
        return Finding("length", "unchecked", sentence, "Have experts rate some of these pairs.")
    if lean.excess.low is None:
        return _unchecked("length", lean.excess)
    shares = (
        f"in {count(lean.excess.n or 0, 'pair')}, it picks the longer answer {lean.judge.value:.0%} of "
        f"the time and the experts {lean.experts.value:.0%}"
    )
    # A judge that follows a rule without exception has no coefficient, and one-sided experts leave no pull.
    tested = next((figure for figure in (coefficient, lean.pull) if figure.low is not None), None)
    way = direction(tested) if tested else _beyond_noise(lean)
    if not way and direction(lean.excess):
        shares += ", a gap that errors unrelated to length could explain"
    elif way and not direction(lean.excess):
        shares += ", and its disagreements with them lean that way"
    return _length_verdict(way, shares)


def _beyond_noise(lean: Lean) -> int:
    """Random errors draw a judge towards an even split, but never past it."""
    return direction(lean.excess) if direction(lean.excess) == direction(lean.judge, 0.5) else 0


def _length_verdict(way: int, evidence: str) -> Finding:
    if way > 0:
        return Finding("length", "found", f"It favours longer answers: {evidence}.", _AGAINST_LENGTH)
    if way < 0:
        remedy = "Say in the prompt what a complete answer must hold, and that brevity alone earns nothing."
        return Finding("length", "found", f"It favours shorter answers: {evidence}.", remedy)
    return Finding("length", "not_found", f"There is no clear sign that length sways it: {evidence}.")


def _padding(padding: Padding | None, pairs: bool) -> Finding:
    if padding is None:
        sentence = "Whether empty words alone win it over has not been tried."
        return Finding(
            "padding",
            "unchecked",
            sentence,
            "Run the padding probe, which lengthens answers and judges them again.",
        )
    shift = padding.shift
    if shift.low is None:
        return _unchecked("padding", shift)
    amount = f"share of wins by {shift.text('.0%')}" if pairs else f"score by {shift.text('.2f')} points"
    evidence = (
        f"Of {count(shift.n or 0, 'answer')} padded with empty words, {padding.raised:,} did better and "
        f"{padding.lowered:,} worse, which moved their {amount}."
    )
    if padding.left_out:
        evidence += f" Left out: {padding.left_out:,} without a score both before and after."
    if direction(shift) > 0:
        return Finding("padding", "found", f"It rewards padding. {evidence}", _AGAINST_LENGTH)
    return Finding("padding", "not_found", f"There is no clear sign that it rewards padding. {evidence}")


def self_preference_finding(own: SelfPreference) -> Finding:
    topic: Topic = "self_preference"
    if own.family is None:
        return Finding(
            topic,
            "unchecked",
            "The judge's model family is not known, so it cannot be compared with the answers'.",
        )
    if not own.systems and own.unknown_models:
        sentence = (
            f"The judge is a {own.family} model, but the model behind "
            f"{count(own.unknown_models, 'answer')} is not known."
        )
        return Finding(topic, "unchecked", sentence, "Import the answers with a “model” column.")
    if not own.systems:
        return Finding(topic, "not_found", f"No answer comes from the judge's own family ({own.family}).")
    kin = f"The judge shares a model family ({own.family}) with the answers of {', '.join(own.systems)}."
    if own.effect.low is None:
        sentence = f"{kin} Judges tend to favour their own, and that cannot be measured here yet."
        return Finding(
            topic,
            "warning",
            sentence,
            f"{_OTHER_FAMILY} To measure it, have experts rate answers from this family and another.",
        )
    if lean := own.lean:
        way = direction(lean.pull) if lean.pull.low is not None else _beyond_noise(lean)
        evidence = (
            f"in {count(own.effect.n or 0, 'pair')} against other families, it picks them "
            f"{lean.judge.value:.0%} of the time and the experts {lean.experts.value:.0%}, a gap of "
            f"{lean.excess.text('.0%')}"
        )
    else:
        way = direction(own.effect)
        evidence = f"at the same expert rating, they get {own.effect.text('.2f')} points more than the others"
    if way > 0:
        return Finding(topic, "found", f"{kin} It favours them: {evidence}.", _OTHER_FAMILY)
    return Finding(topic, "warning", f"{kin} It shows no clear favour so far: {evidence}.", _OTHER_FAMILY)


def _noise(noise: Noise | None) -> Finding:
    if noise is None:
        sentence = "Whether it says the same when asked again has not been tried."
        return Finding("noise", "unchecked", sentence, "Run it with three repeats.")
    flips = noise.flips
    if flips.value is None or flips.low is None:
        return _unchecked("noise", flips)
    alpha = "" if noise.alpha.value is None else f" The runs' agreement (alpha) is {noise.alpha.text('.2f')}."
    sentence = (
        f"Over {noise.runs} runs, {noise.what} changed on {flips.text('.0%')} of "
        f"{count(flips.n or 0, 'item')}.{alpha}"
    )
    if flips.value > MAX_FLIPS:
        remedy = (
            "Set the temperature to 0, and describe the neighbouring levels more sharply. "
            "Do not rely on its word on any one item."
        )
        return Finding("noise", "found", sentence, remedy)
    return Finding("noise", "not_found", f"{sentence} A steady judge can still be wrong.")


def _unchecked(topic: Topic, figure: Figure) -> Finding:
    return Finding(topic, "unchecked", f"This cannot be measured yet. {figure.reason}")
