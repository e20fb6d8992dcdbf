"""Which maker's line a model belongs to. A judge tends to favour the style of its own."""

import re

# A name counts only at the start of a word, and the first family that fits is taken.
_FAMILIES = {
    "Llama": r"(?:code|tiny)?llama|vicuna|alpaca",
    "Claude": r"claude|anthropic",
    "GPT": r"(?:chat)?gpt(?![-_ ]?(?:j\b|neo|4all|q))|davinci|o[134](?:-mini|-pro|-preview|-\d{4}|$)",
    "Gemini": r"gemini|gemma|palm(?![a-z])|bison",
    "Mistral": r"mistral|mixtral|magistral|ministral|codestral|pixtral|devstral",
    "Amazon Nova or Titan": r"nova[-_ ](?:\d|micro|lite|pro|premier)|titan[-_ ]",
    "Command": r"cohere\b|command[-_ ](?:r|a\b|light|text)",
    "DeepSeek": r"deepseek",
    "Qwen": r"qwen|qwq",
    "Grok": r"grok",
    "Phi": r"phi[-_ ]?\d",
    "Jamba": r"jamba|jurassic",
    "Falcon": r"falcon",
    "Granite": r"granite",
    "Kimi": r"kimi",
    "Palmyra": r"palmyra",
}


def family(model: str) -> str | None:
    """From a model id, ARN or a name that holds one, such as `eu.anthropic.claude-sonnet-4-5-v1:0`."""
    text = model.casefold()
    return next(
        (name for name, words in _FAMILIES.items() if re.search(rf"(?<![a-z0-9])(?:{words})", text)), None
    )
