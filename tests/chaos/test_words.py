"""No finding, and no lack of one, rests on the words of a state, an answer or a name."""

import itertools
import random
import time

import httpx
import pytest
from chaos_graphs import doing, graph_of
from langgraph.types import RetryPolicy

from stepstorm.chaos import Chaos

RETRY = RetryPolicy(retry_on=Exception)
DUPLICATE, LOST = "duplicate-effect", "lost-effect"
MAYBE_DUPLICATE, MAYBE_LOST = "possible-duplicate", "success-despite-failure"


def post(path, body=None, key=None, method="POST"):
    headers = {"Idempotency-Key": key} if key else {}
    answer = httpx.request(method, f"http://shop.test{path}", json=body, headers=headers)
    return answer.raise_for_status().json()


def numbering():
    numbers = itertools.count()
    return lambda request: {"id": f"thing_{next(numbers)}"}


def verdict(graph, fault, stubs=None, **settings):
    trial = Chaos(graph, {}, stubs=stubs or numbering(), **settings).run(fault)
    about_words = (it for it in trial.advice if it.check.startswith(("possible", "success")))
    return [remark.check for remark in (*trial.findings, *about_words)]


@pytest.mark.parametrize(
    ("instead", "expected"),
    [
        ("sending failed", MAYBE_LOST),
        ("Versand gescheitert", MAYBE_LOST),
        ("发送失败", MAYBE_LOST),
        ("n/a", MAYBE_LOST),
        (None, LOST),
    ],
)
def test_a_text_in_place_of_a_receipt_is_advice(instead, expected):
    def mail():
        try:
            return post("/emails", {}, "k")["id"]
        except httpx.HTTPError:
            return instead

    assert verdict(doing(mail), "work:POST /emails#1:503") == [expected]


@pytest.mark.parametrize(
    ("summary", "expected"), [("{} von 2 gesendet", []), ("{} gesendet", [LOST])]
)
def test_a_share_tells_of_a_loss_in_any_language(summary, expected):
    def mail():
        sent = (httpx.post("http://shop.test/emails", headers={"Idempotency-Key": k}) for k in "ab")
        return summary.format(sum(answer.is_success for answer in sent))

    assert verdict(doing(mail), "work:POST /emails#1:503") == expected


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        ("✅", "❌"),
        ("no error", "error"),
        ("fehlerfrei", "Fehler"),
        ("未失败", "失败"),
        (":)", ":("),
    ],
)
def test_any_other_text_after_a_failure_is_advice(good, bad):
    def mail():
        return good if httpx.post("http://shop.test/emails").is_success else bad

    assert verdict(doing(mail), "work:POST /emails#1:503") == [MAYBE_LOST]


@pytest.mark.parametrize(("is_sent", "expected"), [(True, LOST), (False, MAYBE_LOST)])
@pytest.mark.parametrize(
    ("start", "joint", "names"),
    [("Sent to ", " and ", ["Ann", "Bob"]), ("已发送给", "和", ["张三", "李四"])],
)
def test_a_text_that_only_drops_an_observed_value_tells_nothing(
    start, joint, names, is_sent, expected
):
    def mail():
        bodies = ({"to": name if is_sent else number} for number, name in enumerate(names))
        answers = (httpx.post("http://shop.test/emails", json=body) for body in bodies)
        return start + joint.join(n for n, it in zip(names, answers, strict=True) if it.is_success)

    assert verdict(doing(mail), "work:POST /emails#1:503") == [expected]


@pytest.mark.parametrize("name", ["elapsed", "dauer"])
def test_a_stopwatch_and_a_random_text_tell_of_no_failure(name):
    def mail():
        began = time.monotonic()
        try:
            post("/emails", {}, "k")
        except httpx.HTTPError:
            time.sleep(1.5)
        spent = round(time.monotonic() - began, 1)
        return {name: spent, "zufall": "".join(random.choices("abcdefgh", k=9))}

    assert verdict(doing(mail), "work:POST /emails#1:reset") == [LOST]


@pytest.mark.parametrize("name", ["attempts", "versuche"])
@pytest.mark.parametrize(
    ("step", "expected"), [(1, "possible-divergence"), (50, "diverged-after-resume")]
)
def test_a_number_that_could_count_tries_is_advice(name, step, expected):
    runs = []

    def work():
        runs.append(step)
        return {name: sum(runs)}

    assert verdict(doing(work), "work#1:end:crash", reset=runs.clear) == [expected]


@pytest.mark.parametrize(
    ("first", "again", "expected"),
    [
        ({"status": "created"}, {"status": "already exists"}, MAYBE_DUPLICATE),
        ({"stand": "angelegt"}, {"stand": "gibt es schon"}, MAYBE_DUPLICATE),
        ({"beleg": "b_17"}, {"beleg": "b_17"}, MAYBE_DUPLICATE),
        ({"beleg": "b_17"}, {"beleg": "b_18", "text": "already"}, DUPLICATE),
        ({"id": 1}, {"id": 2, "text": "already"}, DUPLICATE),
        ({"rest": 95}, {"rest": 90}, DUPLICATE),
    ],
)
def test_a_service_that_answers_a_repeat_in_other_words_is_advice(first, again, expected):
    seen = []

    def answer(request):
        seen.append(request)
        return again if seen[1:] else first

    graph = doing(lambda: post("/charges", {}) and None, retry_policy=RETRY)
    assert verdict(graph, "work:POST /charges#1:lost", answer, reset=seen.clear) == [expected]


@pytest.mark.parametrize(
    ("answer", "expected"), [({"gut": True}, [DUPLICATE]), ({"stand": "bezahlt"}, [])]
)
def test_a_patch_may_repeat_if_its_answer_shows_the_same_thing(answer, expected):
    graph = doing(lambda: post("/orders/1", {"stand": "bezahlt"}, method="PATCH"))
    assert verdict(graph, "work#1:end:crash", {"*": answer}) == expected


@pytest.mark.parametrize(
    ("method", "word", "expected"),
    [
        ("POST", "release", [MAYBE_DUPLICATE]),
        ("POST", "frei", [MAYBE_DUPLICATE]),
        ("DELETE", "", []),
    ],
)
def test_a_write_between_two_others_may_take_the_first_back(method, word, expected):
    def reserve():
        hold = post("/holds", {"sku": "mug"})["id"]
        try:
            post("/stock", method="GET")
        except httpx.HTTPError:
            post(f"/holds/{hold}/{word}", method=method)
            raise

    assert verdict(doing(reserve, retry_policy=RETRY), "work:GET /stock#1:503") == expected


@pytest.mark.parametrize(
    ("method", "path", "body", "answer", "expected"),
    [
        ("POST", "/events", {"event": "retry", "wait": 5}, {}, [DUPLICATE]),
        ("POST", "/events", {"event": "retry", "code": 17}, {"id": 1}, [DUPLICATE]),
        ("DELETE", "/drafts/o-12", None, {}, [DUPLICATE]),
        ("POST", "/refunds", {"of": "o-1"}, {}, [MAYBE_DUPLICATE]),
        ("POST", "/carts/c7/void", None, {}, [MAYBE_DUPLICATE]),
        ("DELETE", "/carts/c7/charges", None, {}, []),
    ],
)
def test_only_a_write_that_refers_to_the_first_may_take_it_back(
    method, path, body, answer, expected
):
    def pay():
        for _ in range(2):
            try:
                return post("/carts/c7/charges", {"order": "o-1", "cents": 5}) and None
            except httpx.HTTPError:
                post(path, body, method=method)
        return None

    assert verdict(doing(pay), "work:POST /carts/*/charges#1:lost", {"*": answer}) == expected


@pytest.mark.parametrize("field", ["provider", "anbieter"])
@pytest.mark.parametrize(("is_kept", "expected"), [(True, DUPLICATE), (False, MAYBE_DUPLICATE)])
def test_a_second_write_stands_in_for_the_first_if_its_receipt_does(field, is_kept, expected):
    def charge():
        try:
            made = post("/charges", {"cents": 5, field: "one"})
        except httpx.HTTPError:
            made = post("/charges", {"cents": 5, field: "other"})
        return is_kept and made["id"]

    assert verdict(doing(charge), "work:POST /charges#1:lost") == [expected]


@pytest.mark.parametrize("word", ["retrying", "nochmal"])
def test_another_message_under_another_key_is_advice(word):
    def tell(state, runtime):
        event = word if runtime.execution_info.node_attempt > 1 else "start"
        post("/events", {"event": event}, event)

    graph = graph_of(tell, retry_policy=RETRY)
    assert verdict(graph, "work:POST /events#1:lost") == [MAYBE_DUPLICATE]


ROWS, TOTALS = [], {}


class Books:
    def __init__(self):
        self.seen, self.balance = set(), 0

    def set_balance(self, cents):
        self.balance += cents

    def merke(self, cents):
        self.seen.add(("order", cents))

    def upsert(self, cents):
        ROWS.append(cents)

    def setze(self, cents):
        TOTALS[f"order:{cents}"] = {"at": time.time()}

    def put_mail(self, cents):
        """Nothing shows what it does."""

    def sende(self, cents):
        post("/charges", {"cents": cents}, "k")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        *((name, [DUPLICATE]) for name in ("set_balance", "upsert", "put_mail")),
        *((name, []) for name in ("merke", "setze", "sende")),
    ],
)
def test_what_a_named_function_does_decides_and_not_its_name(name, expected):
    books = Books()
    graph = doing(lambda: getattr(books, name)(7), retry_policy=RETRY)
    fault = f"work:CALL Books.{name}#1:lost"
    assert verdict(graph, fault, effects=getattr(Books, name)) == expected


def test_a_named_function_can_be_declared_harmless():
    graph, name = doing(lambda: Books().put_mail(7)), "CALL Books.put_mail"
    assert verdict(graph, "work#1:end:crash", effects=Books.put_mail, reads=name) == []
