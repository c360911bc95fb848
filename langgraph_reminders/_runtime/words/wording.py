"""Our own words to the model around a hold, for an application that wants others."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Wording:
    """Replaces the words around a hold. Pass it as `Reminders(wording=)`.

    Attributes:
        held_result: The result that each call of a held batch gets.
        hold: The words around a hold's `{reminders}`, in which `{tool}` stands for the tools that were held. A call
            that waits for a look-up or a person gets only the words before `{reminders}`.
        refusal: The same for a call that the model is to give up, in which `{call}` stands for that call.
        last_answer: The answer that ends a turn in which enforced rules keep refusing the model. If your router needs a
            tool call, give an exception to raise in its place.
    """

    held_result: str = "NOT RUN. Nothing was changed."
    # Told to "call it again, or say why not", a small model only talks, and drops right calls. See docs/evaluation.md.
    hold: str = (
        "Before you call {tool}, read this.\n{reminders}\n"
        "Please carry out the user's request with the {tool} tool now, "
        "unless this forbids it or asks for another step first."
    )
    refusal: str = (
        "{call} was refused, and nothing has changed.\n{reminders}\n"
        "Don't make a refused call again. Tell the user that it was not done, and why."
    )
    last_answer: str | Exception | type[Exception] = (
        "I'm sorry, I can't do that. A rule of this service doesn't allow it, so it was not done."
    )

    def __post_init__(self) -> None:
        for name, words in vars(self).items():
            kind = words if isinstance(words, type) else type(words)
            is_exception = name == "last_answer" and issubclass(kind, Exception)
            if not is_exception and not (isinstance(words, str) and words.strip()):
                raise ValueError(f"Wording(): {name} must be a string that isn't blank, not {words!r:.80}.")
