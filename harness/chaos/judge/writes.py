"""Which requests change something. Each answer names the layer that decided."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple
from urllib.parse import urlsplit

from ..declarations import Declared, Trait, subject_of
from ..log import Exchange
from ..values import ITEM, leaves
from ..wire.messages import CALL, Action, Request, document_in, fields_in
from ..wire.operations import Operation, is_declined, operations_in
from ..wire.patterns import names
from .models import is_model_call

BY_DEFAULT = "its method"

_REDIRECTS = (301, 302, 303)
"""These send the client on to a result. 307 and 308 ask for the same request elsewhere."""
_PROTOCOL_METHODS = re.compile(
    r"response|initialize|ping|server/discover|subscriptions/listen|completion/complete"
    r"|logging/setLevel|(tools|prompts|resources|resources/templates|tasks)/list|prompts/get"
    r"|resources/(read|subscribe|unsubscribe)|tasks/(get|result)"
    r"|notifications/(initialized|cancelled|progress|roots/list_changed)"
)
_AWS_READS = re.compile(
    r"(Admin|Batch|Transact)?(Describe|Detect|Get|Head|List|Lookup|Query|Scan|Search|Select)"
    r"([A-Z]\w*)?|AssumeRole\w*|Analyze\w+|Decrypt|Encrypt|FilterLogEvents|Generate(DataKey\w*|Random)"
    r"|ReceiveMessage|Sign|TranslateText|Verify"
)
_AWS_OVERWRITES = re.compile(
    r"(Delete|Tag|Untag)[A-Z]\w*|BatchWriteItem|ChangeMessageVisibility|Create(Queue|Topic)"
    r"|Put(Item|Parameter)|UpdateItem"
)
_AWS_ARITHMETIC = re.compile(r"\bADD\b|\blist_append\b|[+-]", re.IGNORECASE)
_READING_METHOD = re.compile(
    r"(batch )?(describe|find|get|lookup|query|search)( \w+)*|list(( \w+)* \w+s)?|run query"
)
_ETHEREUM_READS = re.compile(
    r"eth_(get\w+|blockNumber|call|chainId|estimateGas|feeHistory|gasPrice|maxPriorityFeePerGas)"
)
_METHOD_IN_PATH = re.compile(r"(?::|/\w+(?:\.\w+)+/(?=[A-Z])|/service/\w+/operation/)(\w+)$")
_SEARCHING_PATH = re.compile(
    r"/(_?search|_msearch|_mget|_count|query|lookup|find|get|retrieve|scroll|autocomplete)$"
    r"|/(search|query)/(batch|groups)$|/points/(count|discover|recommend)(/batch|/groups)?$"
    r"|^(/api|/v\d\w*)*/(classify|embed|geocode|predict|rerank|tokenize|translate)$"
    r"|^(/api|/v\d\w*)*/(crawl|extract|findSimilar|scrape)$|/(freeBusy|search/jql)$"
    # Slack's SDK sends every method as a POST.
    r"|/api/([\w.]+\.(get|history|info|list|lookup\w+|members|replies)|search\.\w+|auth\.test)$"
)
# As in `find_one_update`, and unlike `getLastUpdate`.
_THEN_WRITES = re.compile(
    r"(?<!last)(?<!latest) (cancel|create|decr|decrement|del|delete|incr|increment|insert|modify"
    r"|pop|remove|replace|reset|update|upsert)( one| many| all)?( by .*)?$"
)
# Those of RFC 6749. An extension's is an absolute URI.
_OAUTH_GRANT = re.compile(
    r"authorization_code|client_credentials|password|refresh_token|(urn|https?):\S*grant.type\S*"
)
_TOKEN_PATH = re.compile(
    r"/oauth2?(/v[\d.]+)?/(access_)?token/?$"
    r"|^(/api|/v\d\w*|/auth)*/(log[_-]?in|sign[_-]?in|authenticate|auth/(token|refresh))/?$"
)
_STATEMENT_FIELDS = {"sql", "stmt", "statement", "statements", "cypher"}
# How SQL, Cypher, SPARQL and GraphQL begin, and prose does not.
_STATEMENT = re.compile(
    r"(^|;)(\s|--[^\n]*+|/\*.{0,2000}?\*/|prefix\s+\S+\s*<[^>]*>)*+"
    r"((insert|merge|replace|upsert)\s+(\w+\s+){0,2}into\s|update\s+\S+\s+(\w+\s+){0,2}set\s"
    r"|delete\s+(\w+\s+)?from\s+\S+\s*($|;|(\w+\s+){0,2}(where|using|join|returning|limit|order)\b)"
    r"|(alter|create|drop|truncate)\s+(or\s+replace\s+)?(database|index|table|view)\s"
    r"|(insert|delete)\s+(data\s*|where\s*)?\{"
    r"|(call\s+[\w.]+|create|merge|(optional\s+)?match)\s*\("
    r"|mutation\s*\w*\s*[({]|(with|unwind)\s.{1,200}?\sas\s*(\(|\w+\s+(create|match|merge)\b)"
    r"|select\s+([\w.]+\(|.{1,2000}?\sfrom\s)|exec(ute)?\s+(\w+[_.]\w|\w+\s+[@'])"
    r"|(?-i:CALL|COPY|DELETE|DO|DROP|EXEC|EXECUTE|GRANT|INSERT|REVOKE|TRUNCATE|UPDATE)\s)",
    re.IGNORECASE | re.DOTALL,
)
_CHANGES = {"INSERT", "UPDATE", "DELETE", "MERGE", "INTO", "CREATE", "SET", "REMOVE", "CALL"}
# The first words of the statements that may read, and the words with which they do more.
_READS: dict[str, set[str]] = {
    "SELECT": {"INTO"},
    **{word: set() for word in ("SHOW", "DESCRIBE", "DESC", "VALUES", "BEGIN", "COMMIT", "USE")},
    **dict.fromkeys(("WITH", "MATCH", "OPTIONAL", "UNWIND", "RETURN"), _CHANGES),
}


class Access(NamedTuple):
    writes: bool
    layer: str


_WRITES = Access(True, BY_DEFAULT)


@dataclass(frozen=True, slots=True)
class Rules:
    reads: Sequence[str]
    writes: Sequence[str]
    declared: Declared
    """In the fault-free runs. A process that keeps a list of tools asks for it only once."""
    in_memory: frozenset[str] = frozenset()
    """The named functions that those runs saw change the application's data."""

    def access(self, exchange: Exchange) -> Access:
        """A batch writes if one of its operations does."""
        accesses = [self._access(exchange, it) for it in operations_in(exchange.request) or [None]]
        return max(accesses, key=lambda access: access.writes)

    def has_committed(self, exchange: Exchange) -> bool:
        request, answer = exchange.request, exchange.answer
        if answer is None:
            return False
        redirects = _REDIRECTS if request.method == "POST" else (303,)
        is_done = answer.status < 300 or answer.status in redirects
        return is_done and self.access(exchange).writes and not is_declined(request, answer)

    def overwrites(self, exchange: Exchange) -> bool:
        """Does its protocol say that to repeat it changes nothing, as with a PUT?"""
        operations = operations_in(exchange.request)
        return bool(operations) and all(
            self._trait(exchange, operation) == "can repeat"
            or _is_aws_overwrite(operation)
            or not self._access(exchange, operation).writes
            for operation in operations
        )

    def _access(self, exchange: Exchange, operation: Operation | None) -> Access:
        request = exchange.request
        is_write = names(self.writes, request, operation)
        # `--read 'POST /graphql' --write 'POST /graphql pay'` makes an exception.
        is_exception = is_write and not names(self.writes, request, None)
        if names(self.reads, request, operation) and not is_exception:
            return Access(False, "--read")
        if is_write:
            return Access(True, "--write")
        if request.method == CALL:
            return Access(True, "--effect")
        if isinstance(request, Action):
            return _WRITES
        if operation:
            return self._of_operation(exchange, operation)
        if request.method == "DELETE" and "mcp-session-id" in request.headers:
            return Access(False, "its protocol")
        if request.method != "POST":
            return Access(request.method in ("PUT", "PATCH", "DELETE"), BY_DEFAULT)
        return _of_post(exchange)

    def _of_operation(self, exchange: Exchange, operation: Operation) -> Access:
        trait, name = self._trait(exchange, operation), operation.name
        if operation.protocol == "GraphQL":
            if operation.kind or trait:
                writes = operation.kind == "mutation" if operation.kind else trait == "writes"
                return Access(writes, "its GraphQL text")
            return Access(exchange.request.method == "POST", BY_DEFAULT)
        if operation.protocol == "MCP tool":
            return Access(False, "its readOnlyHint") if trait == "reads" else _WRITES
        if operation.protocol == "JSON-RPC" and _PROTOCOL_METHODS.fullmatch(name):
            return Access(False, "its protocol")
        is_read = _AWS_READS.fullmatch(name) if operation.protocol == "AWS" else _is_getter(name)
        return Access(False, "its name") if is_read else _WRITES

    def _trait(self, exchange: Exchange, operation: Operation) -> Trait | None:
        subject = subject_of(exchange.request, operation)
        return exchange.declared.get(subject) or self.declared.get(subject)


def _of_post(exchange: Exchange) -> Access:
    request = exchange.request
    if is_model_call(exchange):
        return Access(False, "a model's endpoint")
    if _asks_for_a_token(request):
        return Access(False, "its protocol")
    if exchange.status in (201, 202, 204, *_REDIRECTS):
        return Access(True, f"status {exchange.status}")
    path = request.path.rstrip("/")
    method = _METHOD_IN_PATH.search(path)
    is_read = _is_getter(method[1]) if method else _SEARCHING_PATH.search(path)
    takes_statements = path.lower().endswith(("query", "query/batch"))
    if is_read and not (takes_statements and _may_run_a_write(request)):
        return Access(False, "its name")
    return _WRITES


def _asks_for_a_token(request: Request) -> bool:
    body = document_in(request.body)
    has_grant = isinstance(body, dict) and _OAUTH_GRANT.fullmatch(str(body.get("grant_type")))
    return bool(has_grant or _TOKEN_PATH.search(request.path))


def _is_getter(name: str) -> bool:
    """`orders.getTotal` is one. `getOrCreate` and `cancelSearch` are not."""
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Za-z][a-z]*", re.split(r"[./:]", name)[-1])
    text = " ".join(words).lower()
    is_single = not {"and", "or", "then"} & set(text.split()) and not _THEN_WRITES.search(text)
    return bool(_ETHEREUM_READS.fullmatch(name) or (is_single and _READING_METHOD.fullmatch(text)))


def _is_aws_overwrite(operation: Operation) -> bool:
    if operation.protocol != "AWS" or not _AWS_OVERWRITES.fullmatch(operation.name):
        return False
    return not any(
        path[-1:] in (("UpdateExpression",), ("Action",)) and _AWS_ARITHMETIC.search(str(leaf))
        for path, leaf in leaves(operation.arguments)
    )


def _may_run_a_write(request: Request) -> bool:
    """A `query` path takes words to search for, or a statement, which must be seen to read."""
    given = [document_in(request.body), fields_in(urlsplit(request.url).query)]
    for path, leaf in leaves(given):
        field = next((name.lower() for name in reversed(path) if name != ITEM), "")
        is_statement = isinstance(leaf, str) and (
            field in _STATEMENT_FIELDS or _STATEMENT.search(leaf)
        )
        if is_statement and not _reads(leaf):
            return True
    return False


@lru_cache(maxsize=256)
def _reads(text: str) -> bool:
    """By its tokens, since the service's dialect is not known and may be no SQL."""
    import sqlglot  # It takes long to import, and few applications need it.

    text = re.sub(r"(?i)^\s*explain\s+(?=\w)", "WITH ", text)  # Its rest would be one token.
    try:
        tokens = sqlglot.tokenize(text, read="sqlite")  # It knows each way to quote a name.
    except sqlglot.errors.SqlglotError:
        return False
    quoted = (sqlglot.TokenType.STRING, sqlglot.TokenType.IDENTIFIER)
    words = ("?" if token.token_type in quoted else token.text.upper() for token in tokens)
    statements = [list(group) for is_end, group in groupby(words, ";".__eq__) if not is_end]
    return all(map(_only_reads, statements))


def _only_reads(words: list[str]) -> bool:
    first = next((word for word in words if word != "("), "")
    # `SELECT pay(5)` runs a function for what it does.
    is_call = first == "SELECT" and "(" in words and "FROM" not in words
    return first in _READS and _READS[first].isdisjoint(words) and not is_call
