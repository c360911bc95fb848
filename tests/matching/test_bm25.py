# ruff: noqa: RUF001 (the queries are meant to be in other scripts)
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from langgraph_reminders.matching import BM25Classifier, Classifier, Skill

SKILLS = [
    Skill("deploy-helper", "Assists with releases and rollbacks"),
    Skill("pdfExtractor", "Pulls tables out of documents"),
    Skill("db-doctor", "Diagnoses a database connection timeout"),
]
LOG = "\n".join(f"2025-03-14 09:00:{n:03} ERROR database connection timeout id={n:x}" for n in range(200))


def names(query, skills=SKILLS, **options):
    return [match.item.name for match in BM25Classifier(skills).match(query, **options)]


@pytest.mark.parametrize(("size", "expected"), [(0, []), (1, ["deploy-helper"]), (2, ["deploy-helper"])])
def test_tiny_catalogues(size, expected):
    assert names("deploying a release", SKILLS[:size], threshold=0.3) == expected
    assert names("bake bread", SKILLS[:size]) == []


def test_a_catalogue_without_terms_matches_nothing():
    assert BM25Classifier(["", "the"]).match("the release") == []


@pytest.mark.parametrize(
    "item",
    ["releases", {"name": "a", "description": "releases"}, SimpleNamespace(name="releases", description="")],
)
def test_a_match_holds_the_original_item(item):
    (match,) = BM25Classifier(iter([item])).match("release")
    assert match.item is item


def test_best_comes_first_and_ties_keep_input_order():
    twins = [Skill(f"twin{n}", "billing") for n in range(10, 50)]
    assert names("billing refund", [*twins, Skill("z", "billing refund")], top_n=3) == [
        "z",
        "twin10",
        "twin11",
    ]


def test_a_score_equal_to_the_threshold_is_kept():
    (match,) = BM25Classifier(SKILLS).match("rollback")
    assert names("rollback", threshold=match.score) == ["deploy-helper"]
    assert names("rollback", threshold=match.score + 1e-9) == []


def test_the_relative_threshold_trims_the_tail():
    query = "deploy a release, roll back tables, rollbacks"
    assert names(query) == ["deploy-helper", "pdfExtractor"]
    assert [match.item for match in BM25Classifier(SKILLS, relative_threshold=0.7).match(query)] == SKILLS[:1]


def test_auto_takes_a_rare_word_as_evidence_but_not_a_common_one():
    skills = [*SKILLS, Skill("helm", "Saves time with Kubernetes")]
    assert names("What time is it?", skills) == ["helm"]
    assert names("What time is it?", skills, threshold="auto") == []
    assert names("What is Kubernetes?", skills, threshold="auto") == ["helm"]


def test_auto_asks_more_of_a_larger_catalogue_and_of_a_longer_message():
    crowd = [Skill(f"skill{n}", f"topic{n} subject{n} theme{n}") for n in range(500)]
    chatter = " ".join(f"w{n}" for n in range(70))
    assert names("Cut a release", threshold="auto") == ["deploy-helper"]
    assert names("Cut a release", SKILLS + crowd, threshold="auto") == []
    assert names(f"Cut a release {chatter}", threshold="auto") == []
    assert names("Deploy a release", SKILLS + crowd, threshold="auto") == ["deploy-helper"]


def test_auto_lists_what_is_close_to_the_best_with_the_usual_scores():
    query = "deploy a release, roll back tables, rollbacks"
    assert BM25Classifier(SKILLS).match(query, threshold="auto") == BM25Classifier(SKILLS).match(query)[:1]
    assert len(BM25Classifier(SKILLS, relative_threshold=0.1).match(query, threshold="auto")) == 2


def test_auto_sees_the_request_beside_a_pasted_log():
    assert names(f"Deploy the release\n{LOG}", threshold="auto") == ["deploy-helper"]


@pytest.mark.parametrize(
    ("language", "text", "hit", "miss"),
    [
        ("german", "Spart Zeit bei Rechnungen und Mahnungen", "Eine Mahnung, bitte", "Hast du Zeit?"),
        ("spanish", "Ahorra tiempo con las facturas", "Una factura, por favor", "¿Tienes tiempo?"),
        ("russian", "Экономит время на отчётах", "Нужен отчёт", "Есть время?"),
        ("english", "今日の仕事から日報を作る", "日報をお願い", "今日は疲れた"),
        ("english", "查询天气预报", "明天的天气预报", "你好"),
        (None, "merges pdf files", "merges pdf", "hello"),
    ],
)
def test_auto_in_other_languages(language, text, hit, miss):
    classifier = BM25Classifier([Skill("n", text), "x y z", "u v w"], language=language)
    assert [match.item.description for match in classifier.match(hit, threshold="auto")] == [text]
    assert classifier.match(miss, threshold="auto") == []


@pytest.mark.parametrize(
    ("text", "query", "language"),
    [
        ("parseHTMLPage", "html", "english"),
        ("snake_case-name", "snake", "english"),
        ("GitHub", "github", "english"),
        ("github", "GitHub", "english"),
        ("Merges PDFs", "pdf", "english"),
        ("cryptocurrency", "crypto", "english"),
        ("crypto", "cryptocurrency", "english"),
        ("Writes a résumé", "resume", "english"),
        ("cafe", "CAFE\u0301", "english"),
        ("Łódź", "lodz", None),
        ("pdf", "ＰＤＦ", "english"),
        ("Перевод текста", "нужен перевод", "english"),
        ("Ёлки", "купи елку", "russian"),
        ("Häuser", "ein Haus", "german"),
        ("chevaux", "un cheval", "french"),
        ("查询天气预报", "明天天气怎么样", "english"),
        ("处理PDF文件", "pdf", "english"),
        ("文書を翻訳します", "これを翻訳してください", "english"),
        ("날씨 예보", "오늘 날씨는 어때", "english"),
        ("พยากรณ์อากาศ", "อากาศวันนี้", "english"),
        ("मौसम की जानकारी", "आज मौसम", "hindi"),
    ],
)
def test_spellings_and_scripts_that_match(text, query, language):
    matches = BM25Classifier(["unrelated", text], language=language).match(query)
    assert [match.item for match in matches] == [text]


@pytest.mark.parametrize(
    ("text", "query"),
    [("planet", "plan"), ("mp3", "s3"), ("काम", "कम"), ("翻訳します", "削除します"), ("⚠️ alerts", "❤️")],
)
def test_lookalikes_that_do_not_match(text, query):
    assert BM25Classifier([text]).match(query) == []


@pytest.mark.parametrize("query", ["", " \n", "?!", "can you help me with this, please?", "-" * 500])
def test_a_query_without_a_topic_matches_nothing(query):
    assert names(query, [Skill("a", "Can help you with this")]) == []


def test_stop_words_can_be_replaced():
    classifier = BM25Classifier(["help", "acme"], stop_words=["ACME"])
    assert [match.item for match in classifier.match("help acme")] == ["help"]


@pytest.mark.parametrize("layout", ["{request}\n{log}", "{log}\n\n{request}", "Hi!\n{request}\n```\n{log}\n```"])
def test_a_pasted_log_neither_hides_the_skill_nor_adds_one(layout):
    request = "Please deploy the release"
    classifier = BM25Classifier(SKILLS)
    message = layout.format(request=request, log=LOG)
    assert classifier.match(message, threshold=0.3) == classifier.match(request) != []


@pytest.mark.parametrize("filler", ["x", "lorem ipsum ", "天气", "a\n", "aB", "é"])
def test_a_megabyte_is_read_at_both_ends(filler):
    paste = filler * (2**20 // len(filler))
    assert set(names(f"rollback\n{paste}\ntables")) == {"deploy-helper", "pdfExtractor"}


@settings(deadline=None)
@given(st.lists(st.text(), max_size=5), st.text(), st.integers(1, 100))
def test_scores_lie_between_zero_and_one_best_first(texts, query, repeats):
    scores = [match.score for match in BM25Classifier(texts).match(" ".join([query, *texts] * repeats))]
    assert scores == sorted(scores, reverse=True)
    assert all(0 < score < 1 for score in scores)


def test_threads_share_one_classifier():
    classifier = BM25Classifier(SKILLS)
    queries = [f"{'x' * n}ing releases of documents" for n in range(300)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(classifier.match, queries)) == [classifier.match(query) for query in queries]


def test_it_is_a_classifier_that_pickles_and_prints_briefly():
    classifier = BM25Classifier(SKILLS)
    assert isinstance(classifier, Classifier)
    assert pickle.loads(pickle.dumps(classifier)).match("release") == classifier.match("release")
    assert repr(classifier) == "BM25Classifier(<3 items>)"


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: BM25Classifier("skills/"), TypeError, "items must be a list.*load_skills"),
        (lambda: BM25Classifier([{"name": "a"}]), TypeError, "has no description"),
        (lambda: BM25Classifier([], language="elvish"), ValueError, "language='elvish'.*french"),
        (lambda: BM25Classifier([], stop_words="the"), TypeError, "stop_words"),
        (lambda: BM25Classifier([], relative_threshold=2), ValueError, "relative_threshold"),
        (lambda: names(None), TypeError, "query"),
        (lambda: names("a", top_n=0), ValueError, "top_n"),
        (lambda: names("a", top_n=1.5), TypeError, "top_n"),
        (lambda: names("a", threshold=float("nan")), ValueError, "threshold"),
        (lambda: names("a", threshold="0.3"), TypeError, "threshold"),
    ],
)
def test_bad_arguments_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_heavy_packages_load_on_first_use():
    # The package root is imported first because langchain_core may load yaml for its own use.
    script = """
import sys, langgraph_reminders
heavy = {"numpy", "rank_bm25", "Stemmer", "stopwordsiso", "symspellpy"}
for name in [name for name in sys.modules if name.partition(".")[0] == "yaml"]:
    del sys.modules[name]
import langgraph_reminders.matching as matching
print(sorted({*heavy, "yaml"} & set(sys.modules)))
matching.BM25Classifier(["release"]).match("release", threshold="auto")
print(heavy <= set(sys.modules), "wordfreq" in sys.modules)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert result.stdout.split() == ["[]", "True", "False"]
