import asyncio
import random

import pytest
from langchain_core.embeddings import Embeddings

from langgraph_reminders.matching import BM25Classifier, HybridClassifier, Skill
from langgraph_reminders.matching._vectors import _ORDINARY_TALK
from langgraph_reminders.prebuilt import skills_reminder
from langgraph_reminders.testing import fired

SKILLS = [Skill("deploy", "Makes a release"), Skill("forecast", "Predicts the weather")]


class Topics(Embeddings):
    """One dimension a topic, and a record of the calls."""

    def __init__(self):
        self.calls = []

    def vector(self, text):
        return [3.0 * any(word in text for word in topic) for topic in (("ship", "release"), ("rain", "weather"))]

    def embed_documents(self, texts):
        self.calls.append("documents")
        return [self.vector(text) for text in texts]

    def embed_query(self, text):
        self.calls.append(text)
        return self.vector(text)

    async def aembed_query(self, text):
        self.calls.append(f"async {text}")
        return self.vector(text)


def scores(matches):
    return {match.item.name: match.score for match in matches}


def test_a_paraphrase_matches_and_the_items_are_embedded_once():
    classifier = HybridClassifier(SKILLS, embeddings := Topics())
    assert scores(classifier.match("ship it")) == {"deploy": pytest.approx(0.7)}
    assert scores(classifier.match("will it rain")) == {"forecast": pytest.approx(0.7)}
    assert embeddings.calls == ["documents", "ship it", "will it rain"]


@pytest.mark.parametrize("weight", [0, 0.4, 1])
def test_weight_blends_the_two_scores(weight):
    (lexical,) = BM25Classifier(SKILLS).match("release")
    (blended,) = HybridClassifier(SKILLS, Topics(), weight).match("release")
    assert blended.score == pytest.approx(weight + (1 - weight) * lexical.score)


class Shares(Embeddings):
    """Each topic's share of a text, so that a description with many topics is far from each."""

    def __init__(self):
        self.texts = []

    def embed_documents(self, texts):
        self.texts += [text for text in texts if text not in _ORDINARY_TALK]
        return [self.embed_query(text) for text in texts]

    def embed_query(self, text):
        return [float(text.count(word)) for word in ("flights", "hotels", "cars", "tours")]


def test_one_of_many_things_that_a_skill_does_is_not_drowned_by_the_rest():
    travel = Skill("travel", "Books flights, hotels and cars, or tours")
    (match,) = HybridClassifier([travel], Shares(), weight=1).match("hotels")
    assert match.score == pytest.approx((0.5 + 0.5 + 1) / 3)  # The whole description twice, and its closest phrase.


@pytest.mark.parametrize(
    ("skill", "options", "phrases"),
    [
        (
            Skill("nodeHelper", "Runs Node.js (v20) tests, and C++."),
            {},
            ["node Helper", "Runs Node.js", "v20", "tests", "C++"],
        ),
        (
            Skill("docx", "Edits files. Do NOT use for PDFs, or sheets. Won't print; signs"),
            {},
            ["docx", "Edits files", "signs"],
        ),
        (Skill("wetter", "Zeigt das Wetter"), {"language": "german"}, ["wetter", "Zeigt", "Wetter"]),
        (Skill("tianqi", "查询天气\uff0c预订酒店\u3002"), {}, ["tianqi", "查询天气", "预订酒店"]),
    ],
)
def test_phrases_end_at_punctuation_and_stop_words(skill, options, phrases):
    HybridClassifier([skill], embeddings := Shares(), **options)
    assert embeddings.texts[2:] == phrases


def test_a_long_description_costs_a_bounded_number_of_texts_and_none_is_blank():
    skills = [Skill("long", ", ".join(f"topic{n}" for n in range(500))), Skill("_", ""), Skill("stop", "the and of")]
    assert HybridClassifier(skills, embeddings := Shares()).match("topic499")[0].item is skills[0]
    assert sum("topic" in text for text in embeddings.texts) <= 22
    assert all(text.strip() for text in embeddings.texts)


def test_a_plain_string_is_embedded_as_it_is():
    (match,) = HybridClassifier(["flights, hotels, cars, tours"], embeddings := Shares(), weight=1).match("cars")
    assert (embeddings.texts, match.score) == (["flights, hotels, cars, tours"], pytest.approx(0.5))


def test_skills_that_score_the_same_keep_their_order():
    skills = [Skill(name, "Books flights, hotels") for name in "zxy"]
    assert [match.item for match in HybridClassifier(skills, Shares()).match("hotels")] == skills


class Noisy(Topics):
    """Like a real model, it finds all texts a little alike, by an amount that is its own."""

    def __init__(self, likeness):
        super().__init__()
        self.likeness = likeness

    def vector(self, text):
        noise = random.Random(text)
        return [*super().vector(text), self.likeness, *(noise.gauss(0, 0.1) for _ in range(50))]


@pytest.mark.parametrize("likeness", [0, 1, 10])
def test_by_default_a_paraphrase_is_hinted_and_small_talk_is_not_whatever_the_models_scale(likeness):
    hints = skills_reminder(HybridClassifier(SKILLS, Noisy(likeness)))
    assert fired(hints, "will it rain")[0].startswith("Relevant skills:\n- forecast")
    assert "- deploy" in fired(hints, "deploy")[0]
    assert [fired(hints, text) for text in ("Nice to meet you", "My cat is asleep")] == [[], []]


def test_amatch_uses_the_async_call():
    classifier = HybridClassifier(SKILLS, embeddings := Topics())
    matches = asyncio.run(classifier.amatch("ship it"))
    assert embeddings.calls == ["documents", "async ship it"]
    assert matches == classifier.match("ship it")


@pytest.mark.parametrize(("items", "query"), [([], "ship it"), (SKILLS, " "), (SKILLS, "")])
def test_nothing_to_match_costs_no_query(items, query):
    assert HybridClassifier(items, embeddings := Topics()).match(query) == []
    assert set(embeddings.calls) <= {"documents"}


def test_a_zero_vector_leaves_the_words_to_decide():
    assert list(scores(HybridClassifier(SKILLS, Topics()).match("forecast"))) == ["forecast"]


def test_a_pasted_log_is_not_embedded():
    log = "\n".join(f"09:00:{n:03} INFO weather fetched" for n in range(200))
    HybridClassifier(SKILLS, embeddings := Topics()).match(f"{log}\nCan we ship it?")
    assert embeddings.calls[-1] == "Can we ship it?"


@pytest.mark.parametrize("query", ["word " * 200_000, "1 " * 200_000], ids=["words", "digits"])
def test_a_huge_query_is_cut_to_fit_the_model(query):
    HybridClassifier(SKILLS, embeddings := Topics()).match(query)
    assert len(embeddings.calls[-1]) <= 1000


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match="weight must be from 0 to 1"):
        HybridClassifier(SKILLS, Topics(), 70)
    with pytest.raises(TypeError, match="embeddings must be a LangChain Embeddings"):
        HybridClassifier(SKILLS, "openai:text-embedding-3-small")
