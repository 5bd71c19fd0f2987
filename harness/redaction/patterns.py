"""Where a text shows a secret that was not known before.

A pattern that fails does so within a bounded stretch, or once for each word. So a search is linear.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

from . import sql
from .names import Grade, grade_of, grade_on_the_wire, is_secret, is_words


class Span(NamedTuple):
    start: int
    end: int
    grade: Grade = Grade.ALWAYS


_SHAPE = re.compile(
    r"""(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=/bot))(?:
        (?:sk|xai|pplx|tvly|glpat|pypi|xapp|nvapi)-(?=[\w-]{0,40}[0-9A-Z])[\w-]{20,}
      | [sr]k_(?:live|test)_\w{10,} | xox[a-z]-[\w-]{10,} | (?:AKIA|ASIA)[0-9A-Z]{16}\b
      | (?:gh[pousr]|hf|gsk|npm|whsec|shp(?:at|ss|ca)|r8|dop_v1|lin_api|ntn)_[A-Za-z0-9+/=]{20,}
      | (?:github_pat|lsv2_[a-z]{2}|pcsk|sb_secret)_\w{20,} | dapi[0-9a-f]{32}
      | (?:AIza|GOCSPX-|ya29\.|hvs\.)[\w-]{20,} | SG\.[\w-]{16,40}\.[\w-]{16,}
      | \d{8,10}:AA[\w-]{30,}
      | (?<![_-])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w.-]*
      | -----BEGIN[ A-Z]{0,20}PRIVATE\ KEY[ A-Z]{0,6}-----(?:[^-]|-(?!----))*+
        (?:-----END[ A-Z]{0,40}-----)?
      | (?:hooks\.slack\.com/\w{1,12}/\w{1,20}/\w{1,20}|api/webhooks/\d{1,24})/(?P<hook>[\w-]{16,})
      | (?:[Bb]earer|Basic)(?:\ |%20)(?P<credentials>[\w.~+/-]{8,}=*)
    )""",
    re.VERBOSE | re.ASCII,
)
_LOGIN = re.compile(
    r"""://(?P<user>[^\s/:@"'<>]*+)
    (?::(?P<password>[^\s/"<>]{1,4096}|(?!\d*/)[^\s"'<>@:]{1,256}+))?@""",
    re.VERBOSE,
)
_PARAMETER = re.compile(r"[?&#](?:amp;)?([\w.%\[\]-]{1,80})=")
_ARGUMENT = re.compile(r"(?:[^&\s'\"<>\\:,]|[:,](?=\S))*")

_NAME = re.compile(
    r"""(?:(?<![\w.-])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))
    (?P<name>(?i:(?:api|secret|access|private)\ (?=key))?[A-Za-z_-][\w.-]{0,79}+)
    (?P<closed>\\{0,7}["']\]?|\]|%5D)?
    (?: (?P<tight>=(?![=>\ ])|%3D|>|\r?\n\r?\n)
      | \ {0,40}(?::\ [\w\[\]|.\ ]{1,30}\ =|[=!:]=|=>|[:=])\ {0,8}
      | (?P<loose>(?:,|\ (?:is|was|provided:)(?=\ ))?\ {1,8}|,) )""",
    re.VERBOSE,
)
_VALUE = re.compile(
    r"""(?:Secret\w{3,5}\(|\((?:"[^"]{0,80}"|'[^']{0,80}'),\ ?)?[bfr]?
        (?P<quote>\\{0,7}["'])(?P<quoted>(?:(?!(?P=quote))(?:\\.|.))*+)
      | (?P<bare>(?:(?:Bearer|Basic|Token|Bot)\ )?[^\s"'&;,<>)\]}\\]+)""",
    re.VERBOSE,
)
_COOKIES = re.compile(r"(?i)\bcookie: ([\w-]{1,80}=[^\r\n\"'\\]*)")
_IDIOM = re.compile(
    r"""\b(?: Secret(?:Str|Bytes)\(b?['"] | (?i:identified\ by)\ ['"]
            | curl\b.{0,300}?\ (?:-u|--user)[ =]?['"]?[^\s:]{0,80}:
            | (?:mysql\w{0,6}|mariadb)\b.{0,200}?\ '?-p
            | (?:sshpass|mongosh|docker\ login)\b.{0,200}?\ -p\ ?
            | redis-cli\b.{0,200}?\ -a\ )'?([^\s'"]+)""",
    re.VERBOSE,
)


def unmistakable(text: str) -> Iterator[Span]:
    """Well-known kinds of credential, and those in URLs. These can be sought in any text."""
    for found in _SHAPE.finditer(text):
        if found.lastgroup != "credentials" or not is_words(found["credentials"].rstrip(".")):
            yield Span(*found.span(found.lastgroup or 0))
    for found in _LOGIN.finditer(text):
        # A lone name may be a token, or only `git`.
        part, grade = ("password", Grade.ALWAYS) if found["password"] else ("user", Grade.MAYBE)
        if is_secret(grade, found[part]):
            yield Span(*found.span(part), grade)
        if found["password"] and len(found["user"]) >= 20 and is_secret(Grade.MAYBE, found["user"]):
            yield Span(*found.span("user"), Grade.MAYBE)
    position = 0
    while name := _PARAMETER.search(text, position):
        position = name.end()
        grade = grade_on_the_wire(unquote(name[1]))
        if grade and (value := _ARGUMENT.match(text, position)):
            position = value.end()
            if is_secret(grade, value[0]):
                yield Span(*value.span(), grade)


def named(text: str) -> Iterator[Span]:
    """Values beside a secret's name: in JSON, XML, a repr, source code, a command or a sentence."""
    yield from (Span(*found.span(1)) for found in _IDIOM.finditer(text))
    yield from (Span(*found.span(1)) for found in _COOKIES.finditer(text))
    for column, start, end in sql.literals(text):
        if is_secret(grade := grade_of(column), text[start:end]):
            yield Span(start, end, grade)
    position = 0
    while name := _NAME.search(text, position):
        position = name.end()
        if (grade := grade_of(name["name"])) and (value := _VALUE.match(text, position)):
            part = "quoted" if value["quote"] else "bare"
            grade = min(grade, _trust(name, value))
            if is_secret(grade, value[part]):
                yield Span(*value.span(part), grade)
            elif len(value[0]) < 100:  # It may be the next name.
                continue
            position = value.end()


def _trust(name: re.Match[str], value: re.Match[str]) -> Grade:
    """How sure it is that this is the name's value, and not code or the rest of a sentence."""
    bare = value["bare"]
    if bare and re.match(r"[\w.]*[(\[{]", bare):
        return Grade.NO
    if name["loose"]:
        is_option = name["name"].startswith("--") and not value[0].startswith("-")
        if "," in name["loose"]:
            return Grade.MAYBE if name["closed"] and not bare else Grade.NO
        if (
            bare
            and not is_option
            and (name["name"].lower() == "pass" or not re.search(r"\d", bare))
        ):
            return Grade.NO
        is_quoted = not bare and not name["closed"] and grade_of(name["name"]) is Grade.ALWAYS
        return Grade.ALWAYS if is_option or is_quoted else Grade.MAYBE
    if bare and re.fullmatch(r"[a-z_.]+:", name[0]):  # As in a SPEC, or a fault's id.
        return Grade.NO
    if bare and is_words(bare):
        is_argument = value.string.startswith((",", ")"), value.end())
        return Grade.ALWAYS if name["tight"] and not is_argument else Grade.MAYBE
    return Grade.ALWAYS
