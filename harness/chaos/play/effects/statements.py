"""What an SQL statement does, as far as its text tells."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal

import sqlglot
from sqlglot import exp

Kind = Literal[
    "adds",
    "maybe-adds",  # A conflict or a condition may stop it.
    "sets",
    "accumulates",  # As `n = n + 1` does.
    "removes",
    "drops",
    "reads",
    "calls",
    "temporary",
    "commit",
    "savepoint",
    "rollback",
    "unknown",
]

_NO_ROWS = {
    *("ALTER", "ANALYZE", "ATTACH", "BEGIN", "CLOSE", "COMMENT", "CREATE", "DEALLOCATE", "DECLARE"),
    *("DETACH", "DISCARD", "DROP", "FETCH", "GRANT", "LISTEN", "LOCK", "PRAGMA", "REINDEX"),
    *("RELEASE", "RESET", "SET", "SHOW", "START", "UNLISTEN", "VACUUM", "EXPLAIN"),
}
_ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Not, exp.Neg)
_GROWING = re.compile(r"append|prepend|insert|cat|push|add|format|printf", re.IGNORECASE)
"""In the names of SQL's own functions, such as `array_append` and `json_insert`."""
# The forms that sqlglot does not parse, as others that mean the same here.
_RESPELLINGS = (
    (r"(^|;)\s*replace\s+into\b", r"\1INSERT OR REPLACE INTO"),
    (r"\bupdate\s+or\s+\w+", "UPDATE"),
    (r"\?\d+", "?"),
    (r"(%(\(\w+\))?)[bt]\b", r"\1s"),
    (r"\bcreate\s+(temp\w*\s+)?trigger\b.*?;\s*end\b", ""),
)


@dataclass(frozen=True, slots=True)
class Meaning:
    kind: Kind
    name: str
    """Such as `INSERT orders`. For a savepoint, its name."""
    table: str = ""
    """Its bare name, in lower case. For a call, the function's."""
    table_as_sql: str = ""
    shape: str = ""
    """The statement without its literals."""
    literals: dict[str, str] = field(default_factory=dict)


@lru_cache(maxsize=1024)
def meanings_of(text: str, dialect: str) -> tuple[Meaning, ...]:
    """Nothing for what only changes the schema or a setting."""
    for form, other in _RESPELLINGS:
        text = re.sub(form, other, text, flags=re.IGNORECASE | re.DOTALL)
    try:
        trees = [tree for tree in sqlglot.parse(text, read=dialect) if tree]
    except (sqlglot.errors.SqlglotError, RecursionError):
        word = _first_word(text)
        is_read = word in _NO_ROWS or (word, dialect) == ("SELECT", "sqlite")
        return () if is_read and ";" not in text.strip("; \n") else (Meaning("unknown", word),)
    return tuple(meaning for tree in trees for meaning in _meanings(tree, dialect))


def _meanings(tree: exp.Expr, dialect: str) -> list[Meaning]:
    if isinstance(tree, exp.Commit):
        return [Meaning("commit", "COMMIT")]
    if isinstance(tree, exp.Rollback):
        return [Meaning("rollback", tree.text("savepoint").lower())]
    if isinstance(tree, exp.Create) and tree.find(exp.TemporaryProperty):
        return [Meaning("temporary", "", _table(tree).name.lower())]
    if isinstance(tree, exp.TruncateTable):
        return [Meaning("drops", "", table.name.lower()) for table in tree.expressions]
    if isinstance(tree, exp.Drop):
        return [Meaning("drops", "", it.name.lower()) for it in tree.find_all(exp.Table)]
    word = _first_word(tree.sql(dialect, comments=False))
    if word == "SAVEPOINT":
        return [Meaning("savepoint", tree.text("expression").strip('"').lower())]
    if word in _NO_ROWS:
        return []
    # A WITH can hold several.
    parts = tree.find_all(exp.Insert, exp.Update, exp.Delete, exp.Merge)
    whole = [it for it in parts if not it.find_ancestor(exp.Merge)]
    if writes := [_write(_kind(it), it, dialect) for it in whole if not _only_renews(it)]:
        return writes
    if not whole and not isinstance(tree, exp.Query | exp.Values):
        return [Meaning("unknown", word)]
    functions = tree.find_all(exp.Anonymous) if dialect == "postgres" else ()
    return [
        *(Meaning("reads", "", it.name.lower()) for it in tree.find_all(exp.Table)),
        *(Meaning("calls", f"SELECT {it.name}", it.name.lower()) for it in functions),
    ]


def _only_renews(write: exp.Expr) -> bool:
    """LangGraph's stores extend an item's time to live when it is read."""
    columns = [it.this.name for it in write.expressions] if isinstance(write, exp.Update) else []
    return _table(write).name == "store" and columns == ["expires_at"]


def _kind(write: exp.Expr) -> Kind:
    if isinstance(write, exp.Delete):
        return "accumulates" if write.find(exp.Limit) else "removes"
    for change in write.find_all(exp.Update, exp.OnConflict):
        if any(map(_builds_on_itself, change.expressions)):
            return "accumulates"
    own = _table(write).name
    inner = (it for it in write.find_all(exp.Table) if it.find_ancestor(exp.Subquery))
    if any(it.name == own and it.find_ancestor(*_ARITHMETIC) for it in inner):
        return "accumulates"
    if isinstance(write, exp.Update):
        return "sets"
    is_conditional = write.args.get("conflict") or write.args.get("alternative")
    is_plain = not is_conditional and isinstance(write.expression, exp.Values)
    return "adds" if is_plain else "maybe-adds"


def _builds_on_itself(assignment: exp.Expr) -> bool:
    name, value = assignment.this, assignment.expression
    return bool(value) and any(
        column.name == name.name
        and column.table.lower() != "excluded"
        and any(map(_accumulates, _around(column, assignment)))
        for column in value.find_all(exp.Column)
    )


def _around(inner: exp.Expr, outer: exp.Expr) -> Iterator[exp.Expr]:
    while inner.parent and (inner := inner.parent) is not outer:
        yield inner


def _accumulates(operation: exp.Expr) -> bool:
    if isinstance(operation, exp.DPipe):  # On JSON objects it merges.
        return "JSONB" not in operation.sql("postgres").upper() or "[" in operation.sql()
    name = operation.name if isinstance(operation, exp.Anonymous) else operation.key
    return isinstance(operation, _ARITHMETIC) or bool(_GROWING.search(name))


def _write(kind: Kind, write: exp.Expr, dialect: str) -> Meaning:
    table, shape = _table(write), write.copy()
    literals: dict[str, str] = {}
    for literal in list(shape.find_all(exp.Literal, bfs=False)):
        literals[f"literal {len(literals) + 1}"] = literal.name
        literal.replace(exp.Placeholder())
    return Meaning(
        kind,
        f"{write.key.upper()} {table.name}",
        table.name.lower(),
        table.sql(dialect),
        shape.sql(dialect, comments=False),
        literals,
    )


def _table(statement: exp.Expr) -> exp.Table:
    found = (statement.this or statement).find(exp.Table) or exp.Table()
    return exp.Table(this=found.this, db=found.args.get("db"))


def _first_word(text: str) -> str:
    return next(iter(re.findall(r"[A-Za-z]+", text[:200])), "").upper()
