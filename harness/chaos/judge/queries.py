"""What a path called `query` is given: words to search for, or a statement to run."""

import re
from functools import lru_cache
from itertools import groupby
from urllib.parse import urlsplit

from ..values import ITEM, leaves
from ..wire.bodies import document_in, fields_in
from ..wire.messages import Request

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


def may_run_a_write(request: Request) -> bool:
    """A statement reads only if it is seen to."""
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
