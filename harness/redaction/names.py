"""Whether a value is a secret, to judge by its name and its looks."""

import os
import re
from enum import IntEnum
from functools import lru_cache

HIDDEN = "***"


class Grade(IntEnum):
    """How far a name vouches that its value is a secret."""

    NO = 0
    MAYBE = 1
    """Such as `stripe_key`. The value must look the part."""
    USUALLY = 2
    """Such as `token`, which may also be a piece of text or a whole record."""
    ALWAYS = 3
    """Such as `password`."""


def _any_of(words: str) -> str:
    return f"(?:{'|'.join(words.split())})"


# These match a name's words in lower case, joined by underscores.
_KEY_KINDS = _any_of("""
    api access secret private priv signing encryption license licence subscription master account
    app application auth client consumer service admin ssh shared functions hmac""")
_ALWAYS = _any_of(rf"""
    [a-z]*pass_?(?:word|wort|wd|phrase|code)s? [a-z]*secrets? credentials? creds [a-z]*apikeys?
    {_KEY_KINDS}_?keys? [a-z]+_(?:pass|pwd?) mnemonic seed_phrase (?:recovery|backup)_codes?
    (?:otp|mfa|totp|verification|security|access|pin)_code t?otp cv[vc] card_number""")
_USUALLY = _any_of(r"""
    [a-z]*token auth authori[sz]ation authentication bearer jwt cookies? signature sig pass pwd?
    pin code_verifier client_assertion""")
_MAYBE = _any_of(r"[a-z]+_keys? tokens pat oauth hmac (?:auth|authori[sz]ation)_code")
_MAYBE_ON_THE_WIRE = _any_of("[a-z]*sess(?:ion)?(?:_?id)? sid code ticket appid app_id")
_GRADES = [
    (grade, re.compile(rf"(?<![a-z]){words}(?![a-z])"))
    for grade, words in ((Grade.ALWAYS, _ALWAYS), (Grade.USUALLY, _USUALLY), (Grade.MAYBE, _MAYBE))
]
_NO_SECRET = re.compile(
    r"idempoten|dedup|(?<![a-z])"
    + _any_of(r"""
        (?:page|next|continuation|pagination|cursor|sync|client|request|cancel|cancellation)_?token
        (?:max|min|num|stop|start|end|eos|bos|pad|sep|unk|mask|first|last|per|special)_tokens?
        (?:cache|sort|partition|primary|foreign|row|range|hash|object|s|file|storage)_keys?
        (?:order|issue|project|item|state|input|output|result|messages?|group|routing)_keys?
        (?:public|publishable|lookup|unique|request|operation|business|thread|lock)_keys?
        (?:function|method|type|email)_signature (?:first|second|last|next|boarding)_pass""")
    + "(?![a-z])"
)
_ABOUT = re.compile(
    r"(?:^|_)"
    + _any_of("""
        ids? names? type kind url uri endpoint host port path file dir sock count limit usage used
        budget length len size expires expiry expiration at in ttl method mode scheme provider
        status state required enabled hint field label prefix user username login email scopes?
        region version ref arn env var policy error message result format algorithm domain
        address symbol currency amount description""")
    + "$"
)
"""The end of a name that tells of a secret and holds none, as `token_url` does."""
_ID = re.compile(r"(?:^|_)(?:ids?|uuid|ref|reference|number|order|sku|sha|commit)$")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_PLACEHOLDER = re.compile(
    r"(?:\w+ )?(?:\*+|\$\{?[A-Z_]+\}?|\{+\w*\}+|<[\w -]+>)|\?|[$:]\d|%(?:\(\w+\))?s"
    r"|(?i:true|false|none|null|yes|no|bearer|basic|oauth2?)|"
)
_LONGEST_NAME = 80
_PATHS = ("/", "./", "~/")


def _words(name: str) -> str:
    is_name = len(name) <= _LONGEST_NAME and "/" not in name and name.count(" ") < 4
    return "_".join(_WORD.findall(name)).lower() if is_name else ""


@lru_cache(maxsize=4096)
def grade_of(name: str, parent: Grade = Grade.NO) -> Grade:
    """`parent` is the grade of the object that has this field."""
    words = _words(name)
    if _NO_SECRET.search(words) or _ABOUT.search(words):
        return Grade.NO
    if words in ("value", "key", "data"):
        return parent
    own = (
        grade if words[found.end() :] in ("", "_value", "_hash") else Grade.MAYBE
        for grade, pattern in _GRADES
        for found in pattern.finditer(words)
    )
    return max([Grade.MAYBE if parent is Grade.USUALLY else parent, *own])


def grade_on_the_wire(name: str) -> Grade:
    """For a header or a query's parameter, where a bare `key` or `session` is a credential."""
    words = _words(name)
    if words == "key":
        return Grade.USUALLY
    is_doubtful = re.search(rf"(?:^|_){_MAYBE_ON_THE_WIRE}$", words)
    return max(grade_of(name), Grade.MAYBE if is_doubtful else Grade.NO)


def is_secret_name(name: str) -> bool:
    """Whether a header or a query's parameter of this name may hold a credential."""
    return bool(grade_on_the_wire(name))


@lru_cache(maxsize=4096)
def is_id_name(name: str) -> bool:
    return bool(_ID.search(_words(name))) or "idempoten" in name.lower()


def is_secret(grade: Grade, value: str) -> bool:
    if not grade or _PLACEHOLDER.fullmatch(value):
        return False
    if value.startswith(_PATHS) and os.path.exists(os.path.expanduser(value)):
        return False  # As in PWD, or GOOGLE_APPLICATION_CREDENTIALS.
    if grade is Grade.MAYBE:
        is_one_word = value.split() == [value] and not value.startswith(_PATHS)
        is_phrase = is_words(value) and not _calls_itself_secret(value)
        return is_one_word and "://" not in value and is_distinctive(value) and not is_phrase
    return grade is Grade.ALWAYS or not value.isdigit() or len(value) >= 4


def is_distinctive(value: str) -> bool:
    """Whether it can be replaced in any text, with no fear that it stands there by chance."""
    if value.isdigit():
        return len(value) >= 12
    if is_words(value):
        return len(value) >= 20 or _calls_itself_secret(value)
    return len(value) >= 8


def is_words(value: str) -> bool:
    return all(
        word.isalpha() and len(word) < 15 and (word.islower() or word.isupper() or word.istitle())
        for word in re.split(r"[ _.-]+", value.strip("_<>[]|-.:"))
    )


def _calls_itself_secret(value: str) -> bool:
    """As `my-secret-key` does. `access_token` and `x-api-key` are only names."""
    words = value.lower().split("-")
    is_telling = not {"secret", "key", "token", "pass", "password", "pw"}.isdisjoint(words)
    return is_telling and len(words) > 1 and len(value) >= 10 and words[0] != "x"
